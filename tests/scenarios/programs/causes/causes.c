// causes SCENARIO [busy]: processes that stall, idle or work, alone or beside a service's threads.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static sem_t signalled;
static volatile int forever = 1;
static volatile unsigned long progress;

static pthread_t Start(void* (*body)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, NULL) != 0) abort();
  return thread;
}

APART static void* Beat(void* unused) {
  while (forever) usleep(50000);
  return unused;
}

APART static void* Measure(void* unused) {
  struct epoll_event event;
  for (const int loop = epoll_create1(0); forever;) epoll_wait(loop, &event, 1, 1000);
  return unused;
}

APART static void* Spare(void* unused) {
  static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
  for (pthread_mutex_lock(&own); forever;) pthread_cond_wait(&work, &own);
  return unused;
}

APART static void* AwaitResult(void* unused) {
  for (pthread_mutex_lock(&mu); forever;) pthread_cond_wait(&finished, &mu);
  return unused;
}

APART static void StopWorker(pthread_t worker) {
  if (pthread_join(worker, NULL) != 0) abort();
}

APART static void WaitForShutdown(pthread_t worker) { pthread_join(worker, NULL); }

APART static void AwaitLostWorker(void) {
  Start(Spare);
  if (fork() == 0) AwaitResult(NULL);
  wait(NULL);
}

static int input[2];

APART static void* Read(void* unused) {
  char letter = 0;
  if (read(input[0], &letter, 1) < 0) abort();
  return unused;
}

// The test writes to stdin once the reader sleeps.
APART static void CloseUnderReader(void) {
  if (pipe(input) != 0) abort();
  const pthread_t reader = Start(Read);
  getchar();
  close(input[0]);
  pthread_join(reader, NULL);
}

// Leaves frame records where the next call's buffer will be.
APART static void Litter(int depth) {
  void (*volatile again)(int) = Litter;
  if (depth > 0) again(depth - 1);
}

APART static void PollFixed(int loop) {
  struct epoll_event events[64];
  if (epoll_wait(loop, events, 64, -1) < 0) _exit(3);  // @polls_fixed
}

APART static void PollGrown(int loop, int count) {
  Litter(40);
  struct epoll_event events[count];
  if (epoll_wait(loop, events, count, -1) < 0) _exit(3);  // @polls_grown
}

APART static void* ServeFixed(void* unused) {
  void (*volatile poll)(int) = PollFixed;
  const int loop = epoll_create1(0);
  Litter(40);
  poll(loop);  // @serves_fixed
  return unused;
}

APART static void* ServeGrown(void* unused) {
  void (*volatile poll)(int, int) = PollGrown;
  poll(epoll_create1(0), 64 * forever);  // @serves_grown
  return unused;
}

APART static void Compute(void) {
  puts("computing");
  fflush(stdout);
  while (forever) ++progress;
}

static int output[2];

APART static void* DrainLater(void* unused) {
  char block[4096];
  while (forever) usleep(50000);
  while (read(output[0], block, sizeof(block)) > 0) continue;
  return unused;
}

APART static void AwaitFlooder(void* (*helper)(void*)) {
  static char flood[1 << 20];
  if (pipe(output) != 0) abort();
  if (fork() == 0) _exit(close(output[0]) != 0 || write(output[1], flood, sizeof(flood)) < 0);
  Start(helper);
  wait(NULL);
}

static void Post(int unused) { sem_post(&signalled); }

APART static void OnSignal(int unused) { AwaitResult(NULL); }

APART static int Compare(const void* one, const void* other) { return raise(SIGUSR1); }

APART static void Sort(void) {
  int numbers[2] = {2, 1};
  qsort(numbers, 2, sizeof(int), Compare);
}

int main(int argc, char** argv) {
  const char* scenario = argv[1];
  if (argc > 2) {
    Start(Beat);
    Start(Measure);
    Start(Spare);
  }
  if (strcmp(scenario, "unsignalled") == 0) AwaitResult(NULL);
  if (strcmp(scenario, "teardown") == 0) StopWorker(Start(AwaitResult));
  if (strcmp(scenario, "teardown_of_poller") == 0) StopWorker(Start(Beat));
  if (strcmp(scenario, "closes") == 0) CloseUnderReader();
  if (strcmp(scenario, "forks") == 0) AwaitLostWorker();
  if (strcmp(scenario, "server") == 0) WaitForShutdown(Start(AwaitResult));
  if (strcmp(scenario, "never_drains") == 0) AwaitFlooder(Beat);
  if (strcmp(scenario, "drains_later") == 0) AwaitFlooder(DrainLater);
  if (strcmp(scenario, "computes") == 0) Compute();
  if (strcmp(scenario, "naps") == 0) usleep(800000);
  if (strcmp(scenario, "reads") == 0) getchar();
  if (strcmp(scenario, "polls") == 0) {
    Start(ServeGrown);
    ServeFixed(NULL);  // @starts_serving
  }
  if (strcmp(scenario, "awaits_signal") == 0) {
    sem_init(&signalled, 0, 0);
    signal(SIGUSR1, Post);
    while (sem_wait(&signalled) != 0) continue;
  }
  if (strcmp(scenario, "interrupted") == 0) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = OnSignal}, NULL);
    Sort();
  }
  return 0;
}
