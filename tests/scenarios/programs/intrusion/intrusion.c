// Programs that would notice the shim if it read, took or kept what is not its own. Each exits with
// 0 natively, except for those whose names begin with "hangs".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { kPage = 4096, kFiberStack = 4 * kPage };

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static sem_t done;

static void RunThread(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
  pthread_join(thread, NULL);
}

__attribute__((noinline)) static void LockBoth(pthread_mutex_t* outer, pthread_mutex_t* inner) {
  pthread_mutex_lock(outer);
  pthread_mutex_lock(inner);
  pthread_mutex_unlock(inner);
  pthread_mutex_unlock(outer);
}

static void LockInOrder(void) { LockBoth(&first, &second); }

// A semaphore would put the two orders in sequence.
static atomic_int has_locked_in_order;

static void* LockInReverse(void* unused) {
  while (!atomic_exchange(&has_locked_in_order, 0)) sched_yield();
  LockBoth(&second, &first);
  return unused;
}

// Gives a warning wherever the calling thread is still recorded.
static void Invert(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, LockInReverse, NULL);
  LockInOrder();
  has_locked_in_order = 1;
  pthread_join(thread, NULL);
}

// --- Guard pages ---

static void* Protect(void* page) {
  CHECK(mprotect(page, kPage, PROT_NONE) == 0);
  return NULL;
}
static void ProtectHere(void* page) { Protect(page); }
static void ProtectFromAnotherThread(void* page) { RunThread(Protect, page); }
static void ProtectBySyscall(void* page) {
  CHECK(syscall(SYS_mprotect, page, kPage, PROT_NONE) == 0);
}
static void MapOver(void* page) {
  CHECK(mmap(page, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
}

static void* RunFiberBelowGuard(void* make_guard) {
  char room[kFiberStack + 3 * kPage];
  char* stack = room + (kPage - (uintptr_t)room % kPage);
  ucontext_t fiber;
  ucontext_t home;
  ((void (*)(void*))make_guard)(stack + kFiberStack);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = kFiberStack};
  fiber.uc_link = &home;
  makecontext(&fiber, LockInOrder, 0);
  swapcontext(&home, &fiber);
  CHECK(mprotect(stack + kFiberStack, kPage, PROT_READ | PROT_WRITE) == 0);
  return NULL;
}

static void GuardPages(void) {
  void (*const ways[])(void*) = {ProtectHere, ProtectFromAnotherThread, ProtectBySyscall, MapOver};
  for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); ++i) RunThread(RunFiberBelowGuard, ways[i]);
  RunFiberBelowGuard(ProtectHere);
}

// --- The loader ---

static atomic_int is_loading = 1;

static void* FailToLoad(void* unused) {
  for (int i = 0; i < 3000; ++i) CHECK(dlopen(UNLOADABLE_PLUGIN, RTLD_NOW) == NULL);
  is_loading = 0;
  return unused;
}

// Both calls have the shim go through the loader's list.
static void FailingDlopen(void) {
  pthread_t loader;
  pthread_create(&loader, NULL, FailToLoad, NULL);
  while (is_loading) {
    close(eventfd(0, 0));
    CHECK(dlsym(RTLD_DEFAULT, "omp_set_lock") == NULL);
  }
  pthread_join(loader, NULL);
}

static void InvertsWithCopyOfLoaderRecord(void) {
  CHECK(_r_debug.r_version > 0);
  Invert();
}

extern void omp_init_lock(void*) __attribute__((weak));
extern int PQsendQuery(void*, const char*) __attribute__((weak));

static void OptionalSymbols(void) {
  CHECK(omp_init_lock == NULL && PQsendQuery == NULL);
  CHECK(dlsym(RTLD_DEFAULT, "omp_init_lock") == NULL && dlerror() != NULL);
  CHECK(dlsym(RTLD_NEXT, "PQexec") == NULL);
  CHECK(dlsym(dlopen(NULL, RTLD_NOW), "g_mutex_lock") == NULL);
  CHECK(dlsym(RTLD_NEXT, "pthread_mutex_lock") == (void*)pthread_mutex_lock);
  int (*probe)(void) = dlsym(dlopen(PROBING_PLUGIN, RTLD_NOW), "Probe");
  CHECK(probe() == 0);
  CHECK(dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL) != NULL);
  void (*init)(void*) = dlsym(RTLD_DEFAULT, "omp_init_lock");
  int lock = 1;
  init(&lock);
  CHECK(lock == 0);
}

// --- Keys and exits ---

static void* Return(void* argument) { return argument; }

static void EveryKey(void) {
  pthread_key_t key = 0;
  CHECK(pthread_key_delete(key) == EINVAL);
  for (unsigned i = 0; i < PTHREAD_KEYS_MAX; ++i)
    CHECK(pthread_key_create(&key, free) == 0 && key == i);
  RunThread(Return, NULL);
}

static void CallFromTimer(void (*callback)(union sigval), int times) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = callback};
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  for (int i = 0; i < times; ++i) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    sem_wait(&done);
  }
}

static void LeaveLocked(void* mutex) {
  pthread_mutex_lock(mutex);
  sem_post(&done);
}
static void LeaveLockedInTimer(union sigval unused) {
  (void)unused;
  LeaveLocked(&first);
}
static void* SetKey(void* key) {
  pthread_setspecific(*(pthread_key_t*)key, &first);
  return NULL;
}

static void HangsBehindTimerThread(void) {
  CallFromTimer(LeaveLockedInTimer, 1);
  pthread_mutex_lock(&first);
}

static void HangsBehindKeyDestructor(void) {
  pthread_key_t key;
  pthread_key_create(&key, LeaveLocked);
  RunThread(SetKey, &key);
  pthread_mutex_lock(&first);
}

// --- Leaks ---

static size_t LedgerSize(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  size_t size = 0;
  for (char line[PATH_MAX]; fgets(line, sizeof(line), maps) != NULL;) {
    char* rest = NULL;
    const size_t start = strtoul(line, &rest, 16);
    if (strstr(line, "waitgraph-ledger") != NULL) size += strtoul(rest + 1, NULL, 16) - start;
  }
  fclose(maps);
  return size;
}

static void CheckLedgerIsSmall(void) { CHECK(LedgerSize() <= 4 << 20); }

static void Tick(union sigval unused) {
  (void)unused;
  sem_post(&done);
}

static void TimerThreads(void) {
  CallFromTimer(Tick, 1000);
  CheckLedgerIsSmall();
}

static void* HoldMany(void* unused) {
  static pthread_mutex_t many[60];
  for (size_t i = 0; i < 60; ++i) (void)pthread_mutex_trylock(&many[i]);
  for (size_t i = 60; i-- > 0;) pthread_mutex_unlock(&many[i]);
  return unused;
}

static void ThreadsThatHoldMany(void) {
  for (int i = 0; i < 400; ++i) RunThread(HoldMany, NULL);
  CheckLedgerIsSmall();
}

static void* FreeWhileLocked(void* unused) {
  pthread_mutex_t* mutex = calloc(1, sizeof(*mutex));
  pthread_mutex_lock(mutex);
  free(mutex);
  return unused;
}

static void FreedWhileLocked(void) {
  for (int i = 0; i < 1000; ++i) RunThread(FreeWhileLocked, NULL);
  for (int i = 0; i < 30000; ++i) FreeWhileLocked(NULL);
  CheckLedgerIsSmall();
}

// --- Jumps and forks ---

static sigjmp_buf landing;

static void Jump(int signal_number) { siglongjmp(landing, signal_number); }

static void AlarmIn(long nanoseconds, timer_t timer) {
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

// sem_post spends most of its time inside the shim, and may be left at any instruction.
static void InvertsAfterJumps(void) {
  static sem_t scratch;
  static timer_t timer;
  static int jumps;
  sem_init(&scratch, 0, 0);
  signal(SIGALRM, Jump);
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  sigsetjmp(landing, 1);
  if (++jumps < 200) {
    AlarmIn(50000, timer);
    for (;;) sem_post(&scratch);
  }
  Invert();
}

// The spinning would pass for the wait, if that were still there.
static void JumpsOutOfSpinning(void) {
  static pthread_spinlock_t lock;
  static timer_t timer;
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&lock);
  signal(SIGALRM, Jump);
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  if (sigsetjmp(landing, 1) == 0) {
    AlarmIn(1000000, timer);
    pthread_spin_lock(&lock);
  }
  signal(SIGALRM, SIG_DFL);
  timer_delete(timer);
  while (clock() < CLOCKS_PER_SEC / 2) continue;
}

static void SpinInChild(int sharing) {
  pthread_spinlock_t* gate =
      mmap(NULL, kPage, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  pthread_spin_init(gate, PTHREAD_PROCESS_SHARED);
  pthread_spin_lock(gate);
  if (fork() == 0) _exit(pthread_spin_lock(gate));
  usleep(600000);  // Long enough for the monitor to judge the child's wait.
  pthread_spin_unlock(gate);
  int status = 0;
  CHECK(wait(&status) > 0 && status == 0);
}

static void SharedSpinlock(void) { SpinInChild(MAP_SHARED); }
static void HangsOnCopiedSpinlock(void) { SpinInChild(MAP_PRIVATE); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } programs[] = {
      {"guard_pages", GuardPages},
      {"failing_dlopen", FailingDlopen},
      {"optional_symbols", OptionalSymbols},
      {"every_key", EveryKey},
      {"timer_threads", TimerThreads},
      {"threads_that_hold_many", ThreadsThatHoldMany},
      {"freed_while_locked", FreedWhileLocked},
      {"jumps_out_of_spinning", JumpsOutOfSpinning},
      {"shared_spinlock", SharedSpinlock},
      {"inverts_with_copy_of_loader_record", InvertsWithCopyOfLoaderRecord},
      {"inverts_after_jumps", InvertsAfterJumps},
      {"hangs_behind_timer_thread", HangsBehindTimerThread},
      {"hangs_behind_key_destructor", HangsBehindKeyDestructor},
      {"hangs_on_copied_spinlock", HangsOnCopiedSpinlock},
  };
  sem_init(&done, 0, 0);
  for (size_t i = 0; argc == 2 && i < sizeof(programs) / sizeof(*programs); ++i) {
    if (strcmp(argv[1], programs[i].name) != 0) continue;
    programs[i].run();
    return 0;
  }
  return 2;
}
