// Locks in each of the places where programs keep them.
#include <array>
#include <memory>

#include "tests/scenarios/programs/names/journal.h"
#include "tests/scenarios/programs/scenario.h"

namespace shop {

class Mutex {
 public:
  void Lock() { pthread_mutex_lock(&native_); }
  void Unlock() { pthread_mutex_unlock(&native_); }

 private:
  pthread_mutex_t native_ = PTHREAD_MUTEX_INITIALIZER;
};

class MutexLock {
 public:
  explicit MutexLock(Mutex* mu) : mu_(mu) { mu_->Lock(); }
  ~MutexLock() { mu_->Unlock(); }

 private:
  Mutex* mu_;
};

struct Stock {
  long count = 0;
  std::mutex stock_mu;
};

struct Shard : Stock {
  char password[16] = "hunter2-hunter2";
  std::mutex rows_mu;
  std::mutex buckets[4];
  Mutex wrapped;
  std::unique_ptr<std::mutex> boxed = std::make_unique<std::mutex>();
  std::unique_ptr<Journal> journal = std::make_unique<Journal>();
};

}  // namespace shop

namespace {

std::array<std::mutex, 5> stations;
shop::Stock shelves[3];

VISIBLE void Take(std::mutex& any) { any.lock(); }

VISIBLE void TakeTwo(std::mutex& first, std::mutex& second) {
  const std::lock_guard outer(first);
  const std::lock_guard inner(second);
}

VISIBLE void TakeAll(shop::Shard& shard) {
  shard.rows_mu.lock();
  shard.stock_mu.lock();
  shard.buckets[2].lock();
  shard.wrapped.Lock();
  shard.boxed->lock();
  pthread_mutex_lock(&shard.journal->append_mu);
}

VISIBLE void RowsThenWrapped(shop::Shard& shard) {
  const std::lock_guard rows(shard.rows_mu);
  const shop::MutexLock wrapped(&shard.wrapped);
}

VISIBLE void WrappedThenRows(shop::Shard* shard) {
  const shop::MutexLock wrapped(&shard->wrapped);
  const std::unique_lock<std::mutex> rows{shard->rows_mu};
}

void Overlap(const std::function<void()>& first, const std::function<void()>& second) {
  std::atomic<bool> is_done = false;
  RunTogether({{"first",
                [&] {
                  first();
                  is_done = true;
                }},
               {"second", [&] {
                  while (!is_done) Pause();
                  second();
                }}});
}

}  // namespace

SCENARIO(everywhere) {
  const auto shard = std::make_shared<shop::Shard>();
  std::vector<std::mutex> lanes(4);
  std::mutex idle_mu;
  std::condition_variable idle;
  shop::Stock spare;
  TakeAll(*shard);
  for (std::mutex* each : {&stations[3], &shelves[1].stock_mu, &lanes[2], &spare.stock_mu}) {
    Take(*each);
  }
  pthread_mutex_lock(&gates[1][2]);
  const std::function<void()> waits[] = {[&] { Take(shard->rows_mu); },
                                         [&] { Take(shard->stock_mu); },
                                         [&] { Take(shard->buckets[2]); },
                                         [&] { shard->wrapped.Lock(); },
                                         [&] { Take(*shard->boxed); },
                                         [&] { pthread_mutex_lock(&shard->journal->append_mu); },
                                         [&] { Take(shelves[1].stock_mu); },
                                         [&] { Take(lanes[2]); },
                                         [&] { Take(spare.stock_mu); },
                                         [&] { pthread_mutex_lock(&gates[1][2]); },
                                         [&] {
                                           std::unique_lock lock(idle_mu);
                                           idle.wait(lock, [] { return false; });
                                         }};
  for (const std::function<void()>& wait : waits) std::thread(std::cref(wait)).detach();
  AwaitOthersAsleep();
  Take(stations[3]);  // @takes_station_again
}

SCENARIO(members_in_both_orders) {
  const auto shard = std::make_unique<shop::Shard>();
  Overlap([&] { RowsThenWrapped(*shard); }, [&] { WrappedThenRows(shard.get()); });
}

SCENARIO(elements_in_both_orders) {
  Overlap([] { TakeTwo(stations[1], shelves[2].stock_mu); },
          [] { TakeTwo(shelves[2].stock_mu, stations[1]); });
}

SCENARIO(parameters_in_both_orders) {
  const auto shard = std::make_unique<shop::Shard>();
  Overlap([&] { TakeTwo(shard->rows_mu, shard->stock_mu); },
          [&] { TakeTwo(shard->stock_mu, shard->rows_mu); });
}
