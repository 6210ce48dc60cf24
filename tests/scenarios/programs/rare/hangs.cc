// Programs that pass nearly always, and can hang.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <memory>

#include "tests/scenarios/programs/rare/channel.h"
#include "tests/scenarios/programs/rare/timing.h"
#include "waitgraph/annotations.h"

namespace {

std::mutex cache_mu;
std::mutex stats_mu;

VISIBLE void Put() {
  const std::lock_guard cache(cache_mu);
  const std::lock_guard stats(stats_mu);  // @rare_put
}

VISIBLE void Tally() {
  const std::lock_guard stats(stats_mu);  // @rare_tally
  const std::lock_guard cache(cache_mu);
}

void StartHeartbeat() {
  std::thread([] {
    for (;;) usleep(5000);
  }).detach();
}

SCENARIO(inversion) {
  Say("began");
  RunTogether({{"writer", Put}, {"reporter", [] { Dawdle(), Tally(); }}});
}

SCENARIO(inversion_beside_heartbeat) {
  StartHeartbeat();
  inversion();
}

SCENARIO(inversion_among_many) {
  constexpr int kTransfers = 20'000;
  static std::array<std::mutex, 16> accounts;
  const auto transfer_all = [](bool has_refund) {
    for (int i = 0; i < kTransfers; ++i) {
      const auto low = static_cast<size_t>(i % 15);
      const bool is_refund = has_refund && i == kTransfers / 2;
      const std::lock_guard first(accounts.at(is_refund ? low + 1 : low));
      const std::lock_guard second(accounts.at(is_refund ? low : low + 1));
    }
  };
  RunTogether({{"teller", [&] { transfer_all(false); }},
               {"refunder", [&] { Dawdle(5), transfer_all(true); }}});
}

SCENARIO(ring_of_three) {
  static std::array<std::mutex, 3> forks;
  const auto dine = [](int seat) {
    Dawdle(seat);
    const std::lock_guard left(forks.at(static_cast<size_t>(seat)));
    const std::lock_guard right(forks.at(static_cast<size_t>(seat + 1) % 3));
  };
  RunTogether({{"ada", [&] { dine(0); }}, {"bo", [&] { dine(1); }}, {"cy", [&] { dine(2); }}});
}

SCENARIO(second_read_behind_writer) {
  static pthread_rwlock_t routes = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  std::thread server([] {
    pthread_rwlock_rdlock(&routes);
    pthread_rwlock_rdlock(&routes);
    pthread_rwlock_unlock(&routes);
    pthread_rwlock_unlock(&routes);
  });
  Dawdle();
  pthread_rwlock_wrlock(&routes);
  pthread_rwlock_unlock(&routes);
  server.join();
}

// The inversion is on a path that only a late warm-up leads to.
SCENARIO(two_delays) {
  static std::mutex state_mu;
  static bool is_warm;
  const auto warm_up = [] {
    const std::lock_guard lock(state_mu);
    is_warm = true;
  };
  const auto read = [] {
    Dawdle();
    std::unique_lock lock(state_mu);
    const bool is_cold = !is_warm;
    lock.unlock();
    if (is_cold) Put();
  };
  RunTogether({{"warmer", warm_up}, {"reader", read}, {"compactor", [] { Dawdle(2), Tally(); }}});
}

SCENARIO(call_under_lock) {
  Worker io("io");
  io.Post([] { const std::lock_guard lock(cache_mu); });
  Dawdle();
  const std::lock_guard lock(cache_mu);
  io.Call([] {});
}

SCENARIO(stop_flag_without_mutex) {
  static std::atomic<bool> is_stopping;
  static std::condition_variable wake;
  std::thread worker([] {
    std::unique_lock lock(cache_mu);
    wake.wait(lock, [] { return is_stopping.load(); });  // @rare_wait
  });
  Dawdle();
  is_stopping = true;
  wake.notify_all();
  worker.join();
}

SCENARIO(stop_flag_beside_heartbeat) {
  StartHeartbeat();
  stop_flag_without_mutex();
}

SCENARIO(close_after_last_item) { Channel().Converse(/*closes_under_lock=*/false); }

SCENARIO(one_signal_for_two_kinds) {
  static std::condition_variable changed;
  static int stage;
  const auto serve = [] {
    std::unique_lock lock(cache_mu);
    changed.wait(lock, [] { return stage == 1; });
    stage = 2;
    changed.notify_all();
  };
  const auto observe = [] {
    Dawdle();
    std::unique_lock lock(cache_mu);
    changed.wait(lock, [] { return stage == 2; });
  };
  const auto submit = [] {
    Dawdle(2);
    const std::lock_guard lock(cache_mu);
    stage = 1;
    changed.notify_one();
  };
  RunTogether({{"worker", serve}, {"observer", observe}, {"client", submit}});
}

struct Owner {
  ~Owner() { worker.join(); }

  std::thread worker;
  std::vector<int> received;
};

// Its window has no call but an allocation.
SCENARIO(last_owner_on_worker) {
  auto owner = std::make_shared<Owner>();
  owner->worker = std::thread([weak = std::weak_ptr(owner)] {
    if (const auto self = weak.lock()) self->received.push_back(1);  // @rare_allocation
  });
  Dawdle();
}

SCENARIO(fork_beside_a_lock) {
  std::thread logger([] { const std::lock_guard lock(stats_mu); });
  Dawdle();
  if (fork() == 0) {
    stats_mu.lock();
    _exit(0);
  }
  wait(nullptr);
  logger.join();
}

SCENARIO(post_after_stop) {
  auto* loop = new Worker("loop");
  static std::atomic<bool> is_open = true;
  std::thread client([loop] {
    if (is_open) loop->Call([] {});
  });
  Dawdle();
  is_open = false;
  loop->Post([] { pthread_exit(nullptr); });
  client.join();
}

SCENARIO(work_after_close) {
  waitgraph::Lifecycle life("cache");
  static std::atomic<bool> is_open = true;
  std::thread client([&] {
    if (is_open) waitgraph::Dropped(life.Queued("refresh"));
  });
  Dawdle();
  is_open = false;
  life.Close();
  client.join();
  life.Joined();
}

SCENARIO(use_after_teardown) {
  static int counter;
  static int* volatile shared = &counter;
  std::thread worker([] {
    if (shared == nullptr) return;
    const std::lock_guard lock(stats_mu);  // @rare_use
    ++*shared;
  });
  Dawdle();
  shared = nullptr;
  worker.join();
}

SCENARIO(two_bugs) {
  inversion();
  stop_flag_without_mutex();
}

// These two always hang.

SCENARIO(relock) {
  Say("began");
  cache_mu.lock();
  cache_mu.lock();
}

SCENARIO(task_never_answers) {
  StartHeartbeat();
  Worker io("io");
  io.Call([] {});
  std::promise<void> answer;
  io.Post([] {});
  answer.get_future().get();
}

}  // namespace
