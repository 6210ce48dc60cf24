// Orders of acquisition in runs that finish.
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <random>
#include <shared_mutex>

#include "tests/scenarios/programs/scenario.h"

std::mutex cache_mu;
std::mutex lru_mu;

namespace {

std::mutex gate_mu;

// Each runs on its own thread, one after another, in a way that waitgraph cannot see.
void TakeTurns(const std::vector<std::function<void()>>& turns) {
  std::atomic<size_t> current = 0;
  std::vector<Job> jobs;
  for (size_t i = 0; i < turns.size(); ++i) {
    jobs.push_back({i == 0 ? "first" : "later", [&, i] {
                      while (current != i) Pause();
                      turns[i]();
                      ++current;
                    }});
  }
  RunTogether(jobs);
}

VISIBLE void Insert() {
  const std::lock_guard cache(cache_mu);  // @insert_outer
  const std::lock_guard lru(lru_mu);      // @insert_inner
}

VISIBLE void Evict() {
  const std::lock_guard lru(lru_mu);      // @evict_outer
  const std::lock_guard cache(cache_mu);  // @evict_inner
}

VISIBLE void Transfer(std::mutex& from, std::mutex& to) {
  const std::lock_guard outer(from);
  const std::lock_guard inner(to);
}

template <template <typename> class Guard, typename Mutex>
std::function<void()> Under(Mutex& gate, void (*run)()) {
  return [&gate, run] {
    const Guard<Mutex> guard(gate);
    run();
  };
}

std::function<void()> ReadBoth(pthread_rwlock_t& outer, pthread_rwlock_t& inner) {
  return [&] {
    pthread_rwlock_rdlock(&outer);
    pthread_rwlock_rdlock(&inner);
    pthread_rwlock_unlock(&inner);
    pthread_rwlock_unlock(&outer);
  };
}

std::function<void()> Write(pthread_rwlock_t& lock) {
  return [&] {
    pthread_rwlock_wrlock(&lock);
    pthread_rwlock_unlock(&lock);
  };
}

void ReadersAndWriters(pthread_rwlock_t left) {
  pthread_rwlock_t right = left;
  TakeTurns({ReadBoth(left, right), ReadBoth(right, left), Write(left), Write(right)});
}

void RandomPairs(std::vector<std::mutex>& accounts, int count) {
  std::minstd_rand random(1);
  for (int i = 0; i < count; ++i) {
    const size_t one = random() % accounts.size();
    const size_t other = random() % accounts.size();
    if (one != other) Transfer(accounts[std::min(one, other)], accounts[std::max(one, other)]);
  }
}

}  // namespace

SCENARIO(opposite_orders) { TakeTurns({Insert, Evict}); }

SCENARIO(gate_dropped_once) {
  TakeTurns({[] {
               Under<std::lock_guard>(gate_mu, Insert)();
               Insert();
             },
             Under<std::lock_guard>(gate_mu, Evict)});
}

SCENARIO(gate_that_both_only_read) {
  std::shared_mutex gate;
  TakeTurns({Under<std::shared_lock>(gate, Insert), Under<std::shared_lock>(gate, Evict)});
}

SCENARIO(sequenced_once_but_not_later) {
  Insert();
  std::atomic<bool> has_evicted = false;
  const std::jthread other([&] {
    Evict();
    has_evicted = true;
  });
  while (!has_evicted) Pause();
  Insert();
}

SCENARIO(ring_of_50_orders) {
  std::array<std::mutex, 50> forks;
  std::vector<std::function<void()>> turns;
  for (size_t i = 0; i < forks.size(); ++i) {
    turns.emplace_back([&, i] { Transfer(forks.at(i), forks.at((i + 1) % forks.size())); });
  }
  TakeTurns(turns);
}

SCENARIO(spinlock_and_rwlock_orders) {
  static pthread_spinlock_t spin;
  static std::shared_mutex routes;
  pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
  TakeTurns({Under<std::shared_lock>(routes,
                                     [] { pthread_spin_lock(&spin), pthread_spin_unlock(&spin); }),
             [] {
               pthread_spin_lock(&spin);
               Under<std::lock_guard>(routes, [] {})();
               pthread_spin_unlock(&spin);
             }});
}

SCENARIO(thousand_instances) {
  std::vector<std::mutex> accounts(2000);
  const auto transfer_all = [&](size_t from, size_t to) {
    for (size_t i = 0; i < accounts.size(); i += 2) Transfer(accounts[i + from], accounts[i + to]);
  };
  TakeTurns({[&] { transfer_all(0, 1); }, [&] { transfer_all(1, 0); }});
}

SCENARIO(readers_behind_writers) {
  ReadersAndWriters(PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP);
}
SCENARIO(readers_before_writers) { ReadersAndWriters(PTHREAD_RWLOCK_INITIALIZER); }

SCENARIO(reread_with_a_writer_about) {
  pthread_rwlock_t routes = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  TakeTurns({ReadBoth(routes, routes), Write(routes)});
}

SCENARIO(guarded_by_a_gate) {
  TakeTurns({Under<std::lock_guard>(gate_mu, Insert), Under<std::lock_guard>(gate_mu, Evict)});
}

SCENARIO(one_side_tries) {
  TakeTurns({Insert, [] { const std::scoped_lock both(lru_mu, cache_mu); }});
}

SCENARIO(both_orders_on_one_thread) {
  Insert();
  Evict();
}

SCENARIO(ordered_by_join) {
  std::thread(Insert).join();
  std::thread([] { std::thread(Evict).join(); }).join();
}

SCENARIO(new_locks_at_old_addresses) {
  std::optional<std::mutex> left;
  std::optional<std::mutex> right;
  TakeTurns({[&] { Transfer(left.emplace(), right.emplace()); },
             [&] { Transfer(right.emplace(), left.emplace()); }});
}

// Both directions go through the same two lines.
SCENARIO(one_inversion_in_a_million) {
  std::vector<std::mutex> accounts(100'000);
  TakeTurns({[&] {
               RandomPairs(accounts, 700'000);
               Transfer(accounts[17], accounts[71'000]);
               RandomPairs(accounts, 1'000'000);
             },
             [&] { Transfer(accounts[71'000], accounts[17]); }});
}

SCENARIO(inversion_after_millions_of_dead_locks) {
  TakeTurns({[] {
               for (int i = 0; i < 2'000'000; ++i)
                 Transfer(*std::make_unique<std::mutex>(), gate_mu);
               Insert();
             },
             Evict});
}

// The request's lock is one of many that were first taken at the same place.
SCENARIO(inversion_with_one_short_lived_lock) {
  std::vector<std::mutex> requests(5000);
  TakeTurns({[&] {
               for (std::mutex& request : requests) Transfer(gate_mu, request);
             },
             [&] { Transfer(requests[3000], gate_mu); }});
}

SCENARIO(short_lived_locks_under_another_outer_lock) {
  std::vector<std::mutex> requests(5000);
  TakeTurns({[&] {
               for (size_t i = 0; i < requests.size(); ++i)
                 Transfer(i % 2 == 0 ? gate_mu : cache_mu, requests[i]);
             },
             [&] { Transfer(requests[3001], gate_mu); }});
}

SCENARIO(join_under_needed_lock) {
  std::atomic<bool> has_ticked = false;
  std::thread timer([&] {
    Insert();
    has_ticked = true;
  });
  while (!has_ticked) Pause();
  const std::lock_guard lock(lru_mu);  // @join_holds
  timer.join();
}

SCENARIO(join_under_unrelated_lock) {
  const std::lock_guard lock(gate_mu);
  std::thread(Insert).join();
}

SCENARIO(join_after_announced_end) {
  std::condition_variable ended;
  bool has_ended = false;
  std::thread worker([&] {
    const std::lock_guard lock(gate_mu);
    has_ended = true;
    ended.notify_one();
  });
  std::unique_lock lock(gate_mu);
  ended.wait(lock, [&] { return has_ended; });
  worker.join();
}
