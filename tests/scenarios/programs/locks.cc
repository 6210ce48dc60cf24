// Deadlocks through each kind of lock.
#include <pthread.h>
#include <threads.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <latch>
#include <shared_mutex>

#include "tests/scenarios/programs/scenario.h"

std::mutex ledger_mu;
std::mutex audit_mu;

namespace {

Meeting both(2);

VISIBLE std::unique_lock<std::mutex> OpenLedger() {
  return std::unique_lock(ledger_mu);  // @open_ledger
}

VISIBLE void Deposit() {
  const auto ledger = OpenLedger();
  both.Arrive();
  const std::lock_guard audit(audit_mu);  // @deposit_waits
}

VISIBLE void Reconcile() {
  const std::lock_guard audit(audit_mu);  // @reconcile_takes
  both.Arrive();
  const std::lock_guard ledger(ledger_mu);  // @reconcile_waits
}

void InvertWithMutex(void (*configure)(pthread_mutexattr_t*)) {
  static pthread_mutex_t special_mu;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  configure(&attributes);
  pthread_mutex_init(&special_mu, &attributes);
  Invert([] { pthread_mutex_lock(&special_mu); }, [] { audit_mu.lock(); });
}

}  // namespace

SCENARIO(inversion) { RunTogether({{"teller", Deposit}, {"auditor", Reconcile}}); }

SCENARIO(inversion_with_bystanders) {
  const auto work = [] {
    for (std::mutex own;; Pause()) const std::lock_guard lock(own);
  };
  std::thread(work).detach();
  inversion();
}

SCENARIO(inversion_with_victims) {
  static std::array<std::atomic<pid_t>, 3> viewers;
  static std::atomic<size_t> next_viewer;
  static Meeting locked(4);
  const auto view = [] {
    locked.Arrive();
    viewers.at(next_viewer++) = gettid();
    const std::lock_guard lock(ledger_mu);
  };
  const auto deposit = [] {
    const std::lock_guard ledger(ledger_mu);
    locked.Arrive();
    for (const auto& viewer : viewers) AwaitAsleep(viewer);
    both.Arrive();
    const std::lock_guard audit(audit_mu);
  };
  RunTogether({{"teller", deposit},
               {"auditor", Reconcile},
               {"viewer", view},
               {"viewer", view},
               {"viewer", view}});
}

SCENARIO(ring_of_300) {
  constexpr size_t kSeats = 300;
  static std::array<std::mutex, kSeats> forks;
  static Meeting seated(kSeats);
  std::vector<Job> jobs;
  for (size_t seat = 0; seat < kSeats; ++seat) {
    jobs.push_back({"diner", [seat] {
                      const std::lock_guard left(forks.at(seat));
                      seated.Arrive();
                      const std::lock_guard right(forks.at((seat + 1) % kSeats));
                    }});
  }
  RunTogether(jobs);
}

SCENARIO(inversion_under_5000_locks) {
  static std::array<std::mutex, 5000> stripes;
  const auto deposit = [] {
    for (std::mutex& stripe : stripes) stripe.lock();
    Deposit();
  };
  RunTogether({{"teller", deposit}, {"auditor", Reconcile}});
}

SCENARIO(scoped_lock_holder) {
  static std::mutex third_mu;
  const auto transfer = [] {
    const std::scoped_lock pair(ledger_mu, third_mu);  // @scoped_lock
    both.Arrive();
    const std::lock_guard audit(audit_mu);
  };
  RunTogether({{"teller", transfer}, {"auditor", Reconcile}});
}

SCENARIO(relock) {
  const std::lock_guard outer(ledger_mu);  // @relock_outer
  const auto inner = OpenLedger();
}

SCENARIO(recursive_mutex) {
  InvertWithMutex(
      [](pthread_mutexattr_t* it) { pthread_mutexattr_settype(it, PTHREAD_MUTEX_RECURSIVE); });
}
SCENARIO(errorcheck_mutex) {
  InvertWithMutex(
      [](pthread_mutexattr_t* it) { pthread_mutexattr_settype(it, PTHREAD_MUTEX_ERRORCHECK); });
}
SCENARIO(adaptive_mutex) {
  InvertWithMutex(
      [](pthread_mutexattr_t* it) { pthread_mutexattr_settype(it, PTHREAD_MUTEX_ADAPTIVE_NP); });
}
SCENARIO(robust_mutex) {
  InvertWithMutex(
      [](pthread_mutexattr_t* it) { pthread_mutexattr_setrobust(it, PTHREAD_MUTEX_ROBUST); });
}
SCENARIO(priority_mutex) {
  InvertWithMutex(
      [](pthread_mutexattr_t* it) { pthread_mutexattr_setprotocol(it, PTHREAD_PRIO_INHERIT); });
}

SCENARIO(held_by_try_and_timed_locks) {
  static std::timed_mutex tried_mu;
  static std::timed_mutex timed_mu;
  RunTogether({{"left",
                [] {
                  Check(tried_mu.try_lock(), "try_lock");  // @try_lock
                  both.Arrive();
                  timed_mu.lock();
                }},
               {"right", [] {
                  Check(timed_mu.try_lock_for(std::chrono::hours(1)), "timed");  // @timed_lock
                  both.Arrive();
                  tried_mu.lock();
                }}});
}

SCENARIO(c11_mutex_and_join) {
  static mtx_t c11_mu;
  Check(mtx_init(&c11_mu, mtx_plain) == thrd_success && mtx_lock(&c11_mu) == thrd_success, "lock");
  thrd_t thread{};
  thrd_create(
      &thread, [](void*) { return mtx_lock(&c11_mu); }, nullptr);
  thrd_join(thread, nullptr);  // @thrd_join
}

SCENARIO(spinlock) {
  static pthread_spinlock_t counter_spin;
  pthread_spin_init(&counter_spin, PTHREAD_PROCESS_PRIVATE);
  Invert([] { pthread_spin_lock(&counter_spin); }, [] { audit_mu.lock(); });
}

SCENARIO(rwlock_writer) {
  static std::shared_mutex index_mu;
  Invert([] { index_mu.lock(); }, [] { audit_mu.lock(); });
}

SCENARIO(rwlock_reader_behind_writer) {
  static std::shared_mutex index_mu;
  RunTogether({{"writer",
                [] {
                  const std::lock_guard index(index_mu);
                  both.Arrive();
                  const std::lock_guard audit(audit_mu);
                }},
               {"reader", [] {
                  const std::lock_guard audit(audit_mu);
                  both.Arrive();
                  const std::shared_lock index(index_mu);
                }}});
}

SCENARIO(rwlock_second_reader) {
  static std::shared_mutex index_mu;
  static Meeting all(3);
  RunTogether({{"rebuilder",
                [] {
                  const std::lock_guard audit(audit_mu);
                  all.Arrive();
                  const std::lock_guard index(index_mu);
                }},
               {"scanner",
                [] {
                  const std::shared_lock index(index_mu);
                  all.Arrive();
                  for (;;) Pause();
                }},
               {"looker", [] {
                  const std::shared_lock index(index_mu);  // @second_reader
                  all.Arrive();
                  const std::lock_guard audit(audit_mu);
                }}});
}

SCENARIO(rwlock_upgrade) {
  static std::shared_mutex index_mu;
  const std::shared_lock reading(index_mu);
  const std::lock_guard writing(index_mu);
}

SCENARIO(rwlock_upgrade_by_two) {
  static std::shared_mutex index_mu;
  static Meeting both(2);
  const auto upgrade = [] {
    const std::shared_lock reading(index_mu);
    both.Arrive();
    const std::lock_guard writing(index_mu);
  };
  RunTogether({{"first", upgrade}, {"second", upgrade}});
}

SCENARIO(rwlock_reread_behind_writer) {
  static pthread_rwlock_t routes = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static std::atomic<pid_t> writer;
  pthread_rwlock_rdlock(&routes);
  std::thread([] {
    writer = gettid();
    pthread_rwlock_wrlock(&routes);
  }).detach();
  AwaitAsleep(writer);
  pthread_rwlock_rdlock(&routes);
}

SCENARIO(condvar_relock) {
  static std::condition_variable ready;
  std::thread([] {
    AwaitMainAsleep();
    const std::lock_guard ledger(ledger_mu);
    ready.notify_one();
    const std::lock_guard audit(audit_mu);
  }).detach();
  const std::lock_guard audit(audit_mu);
  std::unique_lock ledger(ledger_mu);
  ready.wait(ledger, [] { return false; });  // @condvar_relock
}

SCENARIO(once_initialiser) {
  static std::once_flag setup_once;
  RunTogether({{"initialiser",
                [] {
                  std::call_once(setup_once, [] {
                    both.Arrive();
                    const std::lock_guard audit(audit_mu);
                  });
                }},
               {"latecomer", [] {
                  const std::lock_guard audit(audit_mu);
                  both.Arrive();
                  std::call_once(setup_once, [] {});
                }}});
}

SCENARIO(hostile_thread_names) {
  RunTogether({{"a\"b\\\n\x1b[31m", Deposit}, {"<b>&amp;\xff", Reconcile}});
}

SCENARIO(exit_with_3) { _exit(3); }

SCENARIO(inversion_among_a_thousand) {
  std::vector<std::thread> viewers;
  static std::mutex left_mu;
  static std::mutex right_mu;
  left_mu.lock();
  viewers.reserve(1001);
  for (int i = 0; i < 1000; ++i) {
    viewers.emplace_back([i] {
      NameThread(i % 2 == 0 ? "viewer" : "idle");
      if (i % 2 != 0) std::latch(1).wait();
      left_mu.lock();
    });
  }
  viewers.emplace_back([] {
    right_mu.lock();
    left_mu.lock();
  });
  AwaitOthersAsleep();
  right_mu.lock();
}
