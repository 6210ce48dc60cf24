// Uses of locks that only look like misuse.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <waitgraph/annotations.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "tests/scenarios/programs/scenario.h"

namespace {

pthread_mutex_t state_mu = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t state_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_spinlock_t state_spin;

void TakeAll() {
  pthread_mutex_lock(&state_mu);
  pthread_rwlock_rdlock(&state_lock);
  pthread_spin_lock(&state_spin);
}

void ReleaseAll() {
  pthread_spin_unlock(&state_spin);
  pthread_rwlock_unlock(&state_lock);
  pthread_mutex_unlock(&state_mu);
}

void InitAll() {
  pthread_mutex_init(&state_mu, nullptr);
  pthread_rwlock_init(&state_lock, nullptr);
  pthread_spin_init(&state_spin, PTHREAD_PROCESS_PRIVATE);
}

void DestroyAll() {
  pthread_mutex_destroy(&state_mu);
  pthread_rwlock_destroy(&state_lock);
  pthread_spin_destroy(&state_spin);
}

void ForkAndRun(void (*in_child)()) {
  if (fork() == 0) {
    in_child();
    TakeAll();
    ReleaseAll();
    exit(0);
  }
  wait(nullptr);
}

void StartHolderOfAll() {
  static Meeting has_taken(2);
  std::thread([] {
    TakeAll();
    has_taken.Arrive();
    for (;;) pause();
  }).detach();
  has_taken.Arrive();
}

}  // namespace

// glibc's functions do nothing, so programs get away with this.
SCENARIO(destroys_locks_after_unmapping) {
  struct Locks {
    pthread_rwlock_t table;
    pthread_spinlock_t counter;
  };
  auto* locks = static_cast<Locks*>(
      mmap(nullptr, sizeof(Locks), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  pthread_spin_init(&locks->counter, PTHREAD_PROCESS_PRIVATE);
  pthread_rwlock_wrlock(&locks->table);
  pthread_spin_lock(&locks->counter);
  pthread_spin_unlock(&locks->counter);
  pthread_rwlock_unlock(&locks->table);
  munmap(locks, sizeof(Locks));
  pthread_rwlock_destroy(&locks->table);
  pthread_spin_destroy(&locks->counter);
}

SCENARIO(child_frees_inherited_locks) {
  InitAll();
  pthread_atfork(TakeAll, ReleaseAll, nullptr);
  ForkAndRun(ReleaseAll);
  ForkAndRun(InitAll);
}

SCENARIO(child_frees_a_lost_threads_locks) {
  InitAll();
  StartHolderOfAll();
  ForkAndRun(ReleaseAll);
  ForkAndRun(InitAll);
}

SCENARIO(exit_destroys_held_locks) {
  InitAll();
  Check(atexit(DestroyAll) == 0, "atexit");
  StartHolderOfAll();
  static std::mutex own;
  own.lock();
}

SCENARIO(robust_owner_ends) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&state_mu, &attributes);
  RunTogether({{"owner", [] { pthread_mutex_lock(&state_mu); }}});
  Check(pthread_mutex_lock(&state_mu) == EOWNERDEAD, "a dead owner");
  pthread_mutex_consistent(&state_mu);
  pthread_mutex_unlock(&state_mu);
  pthread_mutex_destroy(&state_mu);
}

SCENARIO(key_destructor_unlocks) {
  static pthread_key_t key;
  InitAll();
  pthread_key_create(&key, [](void*) { ReleaseAll(); });
  RunTogether({{"owner", [] {
                  TakeAll();
                  pthread_setspecific(key, &key);
                }}});
}

SCENARIO(destroyed_locks_are_made_anew) {
  for (int byte = 0; byte < 3; ++byte) {
    memset(&state_mu, byte, sizeof(state_mu));
    memset(&state_lock, byte, sizeof(state_lock));
    InitAll();
    TakeAll();
    ReleaseAll();
    DestroyAll();
  }
  state_mu = PTHREAD_MUTEX_INITIALIZER;
  state_lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_spin_init(&state_spin, PTHREAD_PROCESS_PRIVATE);
  TakeAll();
  ReleaseAll();
}

SCENARIO(annotated_lock_is_handed_over) {
  static int lock;
  for (int round = 0; round < 2; ++round) {
    RunTogether({{"taker", [] { waitgraph_lock_acquired(&lock, 0); }}});
    waitgraph_lock_release(&lock);
  }
  waitgraph_lock_destroy(&lock);
}

SCENARIO(recursive_mutex_nests) {
  state_mu = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  RunTogether({{"owner", [] {
                  for (int i = 0; i < 20; ++i) pthread_mutex_lock(&state_mu);
                  for (int i = 0; i < 20; ++i) pthread_mutex_unlock(&state_mu);
                }}});
  pthread_mutex_destroy(&state_mu);
}

// The first waiter has been woken, but cannot leave its wait yet.
SCENARIO(condition_moves_to_another_mutex) {
  std::mutex first, second;
  std::condition_variable ready;
  std::atomic<pid_t> tid = 0;
  std::thread waiter([&] {
    std::unique_lock lock(first);
    tid = gettid();
    ready.wait(lock);
  });
  AwaitAsleep(tid);
  {
    const std::lock_guard keeps_waiter_in(first);
    ready.notify_all();
    std::unique_lock lock(second);
    ready.wait_for(lock, std::chrono::seconds(0));
  }
  waiter.join();
}
