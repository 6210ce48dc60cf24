// levels SCENARIO [ARGUMENT]: hazards inside a library, and bugs that are reached in several ways.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static const char* scenario;
static void* library;
static atomic_int has_evicted;
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static volatile int forever = 1;
static volatile int side_effect;

static int Is(const char* name) { return strcmp(scenario, name) == 0; }
static void (*Function(const char* name))(void) { return (void (*)(void))dlsym(library, name); }

static pthread_t Start(void* (*body)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, NULL) != 0) abort();
  return thread;
}

static void* EvictOnce(void* unused) {
  Function("Evict")();
  has_evicted = 1;
  return unused;
}

APART static void TouchFromCallback(void) { Function("Touch")(); }

static void UseLibrary(const char* path) {
  if ((library = dlopen(path, RTLD_NOW)) == NULL) abort();
  void (*visit)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(library, "Visit");
  const pthread_t evictor = Start(EvictOnce);
  while (!has_evicted) usleep(100);
  if (Is("internal") || Is("internal_then_callback")) visit(NULL);
  if (Is("internal")) visit(NULL);
  if (Is("callback") || Is("internal_then_callback")) visit(TouchFromCallback);
  if (Is("handed_out")) {
    Function("LockTable")();
    Function("Touch")();
    Function("UnlockTable")();
  }
  pthread_join(evictor, NULL);
}

APART static void Stop(void) { side_effect = pthread_join(pthread_self(), NULL); }
APART static void Close(void) { Stop(); }

static void* TakeMutex(void* unused) {
  pthread_mutex_lock(&mu);
  pthread_mutex_unlock(&mu);
  has_evicted = 1;
  return unused;
}

APART static void JoinUnderLock(void) {
  has_evicted = 0;
  const pthread_t thread = Start(TakeMutex);
  while (!has_evicted) usleep(100);
  pthread_mutex_lock(&mu);
  pthread_join(thread, NULL);
  pthread_mutex_unlock(&mu);
}

APART static void Reload(void) { JoinUnderLock(); }

APART static void Spin(void) {
  while (forever) side_effect = side_effect * 3 + 1;
}

APART static void Nap(void) {
  while (forever) sleep(100);
}

static void* Read(void* unused) {
  int ends[2];
  char byte;
  if (pipe(ends) == 0) side_effect = (int)read(ends[0], &byte, 1);
  return unused;
}

static void* NapInThread(void* unused) {
  Nap();
  return unused;
}

static void* Beat(void* unused) {
  while (forever) usleep(20000);
  return unused;
}

static void* Idle(void* unused) {
  sem_t work;
  sem_init(&work, 0, 0);
  sem_wait(&work);
  return unused;
}

static void Stall(int bystanders) {
  for (int i = 0; i < bystanders; ++i) Start(Beat);
  for (int i = 0; i <= bystanders; ++i) Start(Idle);
  if (Is("stall_spin")) Spin();
  if (Is("stall_nap")) Nap();
  pthread_join(Start(Is("stall_join_reader") ? Read : NapInThread), NULL);
}

int main(int argc, char** argv) {
  scenario = argv[1];
  if (Is("self_joins")) {
    Stop();
    Stop();
    Close();
  } else if (Is("joins_under_lock")) {
    JoinUnderLock();
    JoinUnderLock();
    Reload();
  } else if (strstr(scenario, "stall") == scenario) {
    Stall(argc > 2 ? atoi(argv[2]) : 0);
  } else {
    UseLibrary(argc > 2 ? argv[2] : LIBRARY);
  }
  return 0;
}
