// Locks that are used against their rules.
#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>
#include <waitgraph/annotations.h>

#include <cstdlib>
#include <new>
#include <shared_mutex>

#include "tests/scenarios/programs/scenario.h"

namespace {

pthread_mutex_t session_mu = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t table_mu = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t checked_mu = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t tick = PTHREAD_COND_INITIALIZER;
pthread_spinlock_t ring_lock, stats_lock;
std::shared_mutex config_mu;
constexpr timespec kPast{};

VISIBLE void ReadConfig() {
  const std::shared_lock lock(config_mu);  // @config_reread
}

VISIBLE void UnderCheckedMutex() {
  pthread_mutex_lock(&checked_mu);  // @checked_relock
  pthread_mutex_unlock(&checked_mu);
}

void NestSpinlocks(pthread_spinlock_t& outer, pthread_spinlock_t& inner) {
  pthread_spin_lock(&outer);
  pthread_spin_lock(&inner);
  pthread_spin_unlock(&inner);
  pthread_spin_unlock(&outer);
}

// Both orders, on two threads that only a flag keeps apart.
void InvertSpinlocksAround(const std::function<void()>& between) {
  pthread_spin_init(&ring_lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_init(&stats_lock, PTHREAD_PROCESS_PRIVATE);
  Meeting turn(2);
  RunTogether({{"first",
                [&] {
                  NestSpinlocks(ring_lock, stats_lock);
                  turn.Arrive();
                }},
               {"later", [&] {
                  turn.Arrive();
                  between();
                  NestSpinlocks(stats_lock, ring_lock);
                }}});
}

// Returns once it sleeps on `tick`.
std::thread StartWaiter(pthread_mutex_t& mutex) {
  std::atomic<pid_t> tid = 0;
  std::thread waiter([&] {
    pthread_mutex_lock(&mutex);
    tid = gettid();
    pthread_cond_wait(&tick, &mutex);  // @first_waiter
    pthread_mutex_unlock(&mutex);
  });
  AwaitAsleep(tid);
  return waiter;
}

}  // namespace

SCENARIO(read_under_own_write_lock) {
  const std::unique_lock lock(config_mu);  // @config_written
  ReadConfig();
}

SCENARIO(ignored_rwlock_relock) {
  pthread_rwlock_wrlock(&index_lock);
  pthread_rwlock_wrlock(&index_lock);  // @index_relock
  pthread_rwlock_unlock(&index_lock);
}

SCENARIO(fatal_checked_relock) {
  pthread_mutex_lock(&checked_mu);
  if (pthread_mutex_lock(&checked_mu) != 0) abort();
}

SCENARIO(ignored_checked_relock) {
  pthread_mutex_lock(&checked_mu);
  UnderCheckedMutex();
  pthread_mutex_unlock(&checked_mu);
}

SCENARIO(tested_checked_relock) {
  pthread_mutex_lock(&checked_mu);
  Check(pthread_mutex_lock(&checked_mu) == EDEADLK, "a relock");
  pthread_mutex_unlock(&checked_mu);
  Check(pthread_mutex_unlock(&checked_mu) == EPERM, "an unlock too many");
}

SCENARIO(mutex_unlocked_twice) {
  pthread_mutex_lock(&session_mu);
  pthread_mutex_unlock(&session_mu);
  pthread_mutex_unlock(&session_mu);  // @second_unlock
}

SCENARIO(free_rwlock_unlocked) { pthread_rwlock_unlock(&index_lock); }

SCENARIO(mutex_handed_over) {
  RunTogether({{"taker", [] { pthread_mutex_lock(&session_mu); }}});  // @handed_from
  pthread_mutex_unlock(&session_mu);                                  // @handed_to
}

SCENARIO(held_mutex_destroyed) {
  pthread_mutex_lock(&session_mu);     // @destroyed_taken
  pthread_mutex_destroy(&session_mu);  // @destroyed_held
}

SCENARIO(held_c11_mutex_destroyed) {
  static mtx_t mutex;
  mtx_init(&mutex, mtx_plain);
  mtx_lock(&mutex);
  mtx_destroy(&mutex);
}

SCENARIO(read_rwlock_destroyed) {
  pthread_rwlock_rdlock(&index_lock);
  RunTogether({{"closer", [] { pthread_rwlock_destroy(&index_lock); }}});
}

SCENARIO(held_openmp_lock_destroyed) {
  static omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
  omp_destroy_lock(&lock);
}

SCENARIO(annotated_lock_misused) {
  static int lock;
  waitgraph_lock_release(&lock);  // @annotated_stray
  waitgraph_lock_acquired(&lock, 0);
  waitgraph_lock_destroy(&lock);  // @annotated_destroyed
}

SCENARIO(awaited_mutex_destroyed) {
  std::thread waiter = StartWaiter(session_mu);
  pthread_mutex_destroy(&session_mu);
  pthread_cond_signal(&tick);
  waiter.join();
}

SCENARIO(held_spinlock_initialised) {
  pthread_spin_init(&ring_lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_lock(&ring_lock);
  pthread_spin_init(&ring_lock, PTHREAD_PROCESS_PRIVATE);
}

SCENARIO(held_mutex_overwritten) {
  static std::mutex mutex;
  mutex.lock();  // @overwritten_taken
  new (&mutex) std::mutex;
}

SCENARIO(held_mutex_unmapped) {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  (new (page) std::mutex)->lock();
  munmap(page, 1);  // @unmapped_held
}

SCENARIO(destroyed_mutex_locked) {
  pthread_mutex_destroy(&session_mu);
  Check(pthread_mutex_lock(&session_mu) == EINVAL, "a refusal");  // @locked_destroyed
}

SCENARIO(destroyed_rwlock_read) {
  for (int round = 0; round < 2; ++round) {
    pthread_rwlock_rdlock(&index_lock);
    pthread_rwlock_unlock(&index_lock);
    pthread_rwlock_destroy(&index_lock);
  }
}

SCENARIO(thread_ends_holding) {
  RunTogether({{"quitter", [] { pthread_mutex_lock(&table_mu); }}});  // @never_released
}

SCENARIO(wait_without_mutex) {
  pthread_cond_timedwait(&tick, &session_mu, &kPast);  // @waited_unheld
}

SCENARIO(wait_with_two_mutexes) {
  std::thread waiter = StartWaiter(session_mu);
  pthread_mutex_lock(&table_mu);
  pthread_cond_timedwait(&tick, &table_mu, &kPast);  // @second_waiter
  pthread_mutex_unlock(&table_mu);
  pthread_cond_broadcast(&tick);
  waiter.join();
}

SCENARIO(init_strands_a_waiter) {
  pthread_mutex_lock(&session_mu);
  std::atomic<pid_t> tid = 0;
  std::thread reader([&] {
    tid = gettid();
    pthread_mutex_lock(&session_mu);
  });
  AwaitAsleep(tid);
  pthread_mutex_init(&session_mu, nullptr);  // @reinitialised
  reader.join();
}

SCENARIO(deadlock_after_stray_unlock) {
  pthread_spin_init(&ring_lock, PTHREAD_PROCESS_PRIVATE);
  pthread_spin_unlock(&ring_lock);  // @stray_spin_unlock
  Invert([] { pthread_spin_lock(&ring_lock); }, [] { pthread_mutex_lock(&table_mu); });
}

SCENARIO(inversion_around_stray_unlock) {
  InvertSpinlocksAround([] { pthread_spin_unlock(&ring_lock); });
}

SCENARIO(inversion_around_other_spinlocks) {
  InvertSpinlocksAround([] {
    for (int& lock : std::vector<int>(100'000)) {
      pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
      pthread_spin_lock(&lock);
      pthread_spin_unlock(&lock);
    }
  });
}

SCENARIO(inversion_around_hand_overs) {
  InvertSpinlocksAround([] {
    static std::mutex gates[200];
    for (std::mutex& gate : gates) gate.lock();
    std::thread([] {
      for (std::mutex& gate : gates) gate.unlock();
    }).join();
  });
}
