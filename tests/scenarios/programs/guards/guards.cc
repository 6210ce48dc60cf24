// Locks that record no owner, held through guards, and guards that only seem to hold them.
#include <absl/synchronization/mutex.h>
#include <glib.h>
#include <oneapi/tbb/mutex.h>
#include <tbb/concurrent_hash_map.h>
#include <unistd.h>

#include <QMutex>
#include <QReadWriteLock>
#include <QWaitCondition>
#include <boost/thread/shared_mutex.hpp>
#include <shared_mutex>

#include "tests/scenarios/programs/scenario.h"

namespace {

template <typename Mutex>
struct Shop {
  Mutex orders{};
  Mutex stock{};
  Meeting both{2};
};

// Qt's and abseil's guards take a pointer, and the others a reference.
template <typename Guard, typename Mutex>
decltype(auto) OperandOf(Mutex& mutex) {
  if constexpr (std::is_constructible_v<Guard, Mutex*>) {
    return &mutex;
  } else {
    return (mutex);
  }
}

template <typename Outer, typename Inner, typename Mutex>
VISIBLE void Settle(Shop<Mutex>& shop) {
  const Outer orders(OperandOf<Outer>(shop.orders));  // @settle_takes
  shop.both.Arrive();
  const Inner stock(OperandOf<Inner>(shop.stock));  // @settle_waits
}

template <typename Outer, typename Inner, typename Mutex>
VISIBLE void Refund(Shop<Mutex>& shop) {
  const Outer stock(OperandOf<Outer>(shop.stock));  // @refund_takes
  shop.both.Arrive();
  const Inner orders(OperandOf<Inner>(shop.orders));  // @refund_waits
}

template <typename Mutex, typename Outer, typename Inner = Outer>
void InvertUnder() {
  const auto shop = std::make_unique<Shop<Mutex>>();
  RunTogether({{"settler", [&] { Settle<Outer, Inner>(*shop); }},
               {"refunder", [&] { Refund<Outer, Inner>(*shop); }}});
}

SCENARIO(std_mutexes) { InvertUnder<std::mutex, std::unique_lock<std::mutex>>(); }

SCENARIO(std_readers) {
  InvertUnder<std::shared_mutex, std::shared_lock<std::shared_mutex>,
              std::lock_guard<std::shared_mutex>>();
}

SCENARIO(qt_mutexes) { InvertUnder<QMutex, QMutexLocker<QMutex>>(); }
SCENARIO(qt_readers) { InvertUnder<QReadWriteLock, QReadLocker, QWriteLocker>(); }

// Debian's build would abort at the second order.
template <typename Outer>
void InvertAbseilUnder() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  InvertUnder<absl::Mutex, Outer, absl::MutexLock>();
}

SCENARIO(abseil_mutexes) { InvertAbseilUnder<absl::MutexLock>(); }
SCENARIO(abseil_readers) { InvertAbseilUnder<absl::ReaderMutexLock>(); }
SCENARIO(tbb_mutexes) { InvertUnder<tbb::mutex, tbb::mutex::scoped_lock>(); }

SCENARIO(boost_readers) {
  InvertUnder<boost::shared_mutex, boost::shared_lock<boost::shared_mutex>,
              boost::unique_lock<boost::shared_mutex>>();
}

VISIBLE void NestLockers(Shop<GMutex>& shop, GMutex* first, GMutex* second) {
  g_autoptr(GMutexLocker) outer = g_mutex_locker_new(first);  // @locker_taken
  shop.both.Arrive();
  g_autoptr(GMutexLocker) inner = g_mutex_locker_new(second);
}

SCENARIO(glib_lockers) {
  Shop<GMutex> shop;
  RunTogether({{"settler", [&] { NestLockers(shop, &shop.orders, &shop.stock); }},
               {"refunder", [&] { NestLockers(shop, &shop.stock, &shop.orders); }}});
}

using Balances = tbb::concurrent_hash_map<int, int>;

VISIBLE bool HasBalance(const Balances& balances) {
  Balances::const_accessor entry;
  return balances.find(entry, 1);  // @second_accessor
}

SCENARIO(tbb_second_accessor) {
  Balances balances;
  Balances::accessor entry;
  balances.insert(entry, 1);
  Check(HasBalance(balances), "a balance");
}

// --- "decoy" has a guard for `orders` and waits for `stock`, but "keeper" is the holder ---

using QtShop = Shop<QMutex>;

void BesideDecoy(void (*decoy)(QtShop&)) {
  const auto shop = std::make_unique<QtShop>();
  std::atomic<pid_t> decoy_tid = 0;
  std::atomic<bool> is_kept = false;
  RunTogether({{"buyer",
                [&] {
                  const QMutexLocker stock(&shop->stock);
                  shop->both.Arrive();
                  while (!is_kept) Pause();
                  Say("standing");
                  const QMutexLocker orders(&shop->orders);
                }},
               {"decoy",
                [&] {
                  shop->both.Arrive();
                  decoy_tid = gettid();
                  decoy(*shop);
                }},
               {"keeper", [&] {
                  AwaitAsleep(decoy_tid);
                  shop->orders.lock();
                  is_kept = true;
                  while (is_kept) usleep(100'000);
                  shop->orders.unlock();
                }}});
}

VISIBLE void TakeStock(QtShop& shop) { const QMutexLocker stock(&shop.stock); }

SCENARIO(guard_is_deferred) {
  BesideDecoy([](QtShop& shop) {
    const std::unique_lock orders(shop.orders, std::defer_lock);
    TakeStock(shop);
  });
}

SCENARIO(guard_was_unlocked) {
  BesideDecoy([](QtShop& shop) {
    QMutexLocker orders(&shop.orders);
    orders.unlock();
    TakeStock(shop);
  });
}

VISIBLE void Consume(std::unique_lock<QMutex> lock) { lock.unlock(); }

SCENARIO(guard_was_moved_from) {
  BesideDecoy([](QtShop& shop) {
    std::unique_lock orders(shop.orders);
    Consume(std::move(orders));
    TakeStock(shop);
  });
}

SCENARIO(guard_is_further_down) {
  BesideDecoy([](QtShop& shop) {
    for (int round = 0; round < 2; ++round) {
      if (round == 1) TakeStock(shop);
      const std::lock_guard orders(shop.orders);
    }
  });
}

SCENARIO(lock_was_released_by_hand) {
  BesideDecoy([](QtShop& shop) {
    const std::lock_guard orders(shop.orders);
    shop.orders.unlock();
    TakeStock(shop);
    shop.orders.lock();
  });
}

SCENARIO(lock_was_released_by_a_wait) {
  BesideDecoy([](QtShop& shop) {
    QWaitCondition never;
    const QMutexLocker orders(&shop.orders);
    never.wait(&shop.orders);
  });
}

}  // namespace
