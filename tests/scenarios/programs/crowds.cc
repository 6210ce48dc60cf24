// Hangs and warnings whose reports are large. No thread here has a name.
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <barrier>
#include <deque>
#include <memory>
#include <shared_mutex>

#include "tests/scenarios/programs/scenario.h"

namespace {

struct Station {
  std::mutex track_mu;
};

struct Line {
  explicit Line(size_t count) : stations(count), all(static_cast<std::ptrdiff_t>(count)) {}

  std::vector<Station> stations;
  std::barrier<> all;
};

template <size_t kWay>
VISIBLE void Shunt(Line& line, size_t from) {
  const std::lock_guard here(line.stations[from].track_mu);
  line.all.arrive_and_wait();
  Station& next = line.stations[(from + 1) % line.stations.size()];
  const std::lock_guard there(next.track_mu);  // @shunt_waits
}

using Shunter = void (*)(Line&, size_t);

void RunRing(const std::vector<Shunter>& shunters) {
  Line line(shunters.size());
  std::vector<std::jthread> threads;
  threads.reserve(shunters.size());
  for (const Shunter shunter : shunters)
    threads.emplace_back(shunter, std::ref(line), threads.size());
}

template <size_t... kSteps>
std::vector<Shunter> UnlikeShunters(std::index_sequence<kSteps...> /*steps*/) {
  return {Shunt<kSteps>...};
}

class Shard {
 public:
  VISIBLE void Insert(Meeting* meeting = nullptr) {
    const std::lock_guard rows(rows_mu_);  // @rows_taken
    is_writing = true;
    if (meeting != nullptr) meeting->Arrive();
    Append();
  }

  VISIBLE void Compact(Meeting* meeting = nullptr) {
    const std::lock_guard journal(journal_mu_);
    if (meeting != nullptr) meeting->Arrive();
    const std::lock_guard rows(rows_mu_);
  }

  VISIBLE void Lookup() { const std::lock_guard rows(rows_mu_); }

  std::atomic<bool> is_writing = false;

 private:
  VISIBLE void Append() { const std::lock_guard journal(journal_mu_); }

  std::mutex rows_mu_;
  std::mutex journal_mu_;
};

template <int kRole>
struct Pool {
  VISIBLE void Idle() {
    std::unique_lock lock(mu);
    for (;;) has_work.wait(lock);
  }

  std::mutex mu;
  std::condition_variable has_work;
};

VISIBLE void ServeRequests(Shard& shard) { shard.Lookup(); }

VISIBLE void PollSockets() {
  epoll_event event{};
  epoll_wait(epoll_create1(0), &event, 1, -1);
}

template <int... kRoles>
void StartPools(std::integer_sequence<int, kRoles...> /*roles*/, int size) {
  const auto start = [size](auto* pool) {
    for (int i = 0; i < size; ++i) std::thread([pool] { pool->Idle(); }).detach();
  };
  (start(new Pool<kRoles>), ...);
}

// The shim sees no order between the two.
void RunInTurn(const std::function<void()>& first, const std::function<void()>& second) {
  std::atomic<bool> is_done = false;
  std::thread later([&] {
    while (!is_done) Pause();
    second();
  });
  first();
  is_done = true;
  later.join();
}

template <int kNumber>
struct Cache {
  VISIBLE void Fill() {
    const std::lock_guard index(index_mu);
    const std::lock_guard data(data_mu);
  }
  VISIBLE void Evict() {
    const std::lock_guard data(data_mu);
    const std::lock_guard index(index_mu);
  }

  std::mutex index_mu;
  std::mutex data_mu;
};

template <int kNumber>
void InvertCache() {
  const auto cache = std::make_unique<Cache<kNumber>>();
  RunInTurn([&] { cache->Fill(); }, [&] { cache->Evict(); });
}

std::shared_mutex catalog_mu;

}  // namespace

SCENARIO(ring_of_a_thousand) { RunRing(std::vector<Shunter>(1000, Shunt<0>)); }

SCENARIO(ring_of_unlike_steps) { RunRing(UnlikeShunters(std::make_index_sequence<24>())); }

SCENARIO(service_of_sixty) {
  StartPools(std::make_integer_sequence<int, 9>(), 4);
  for (int i = 0; i < 3; ++i) std::thread(PollSockets).detach();
  Shard shard;
  Meeting meeting(3);
  const std::jthread writer([&] { shard.Insert(&meeting); });
  const std::jthread compactor([&] { shard.Compact(&meeting); });
  while (!shard.is_writing) Pause();
  for (int i = 0; i < 18; ++i) std::thread(ServeRequests, std::ref(shard)).detach();
  Linger();
  meeting.Arrive();
}

SCENARIO(five_findings) {
  InvertCache<1>();
  InvertCache<2>();
  InvertCache<3>();
  InvertCache<4>();
  Shard shard;
  Meeting meeting(2);
  const std::jthread writer([&] { shard.Insert(&meeting); });
  const std::jthread compactor([&] { shard.Compact(&meeting); });
}

SCENARIO(two_deadlocks) {
  std::thread(PollSockets).detach();
  Shard shard;
  Meeting meeting(2);
  const std::jthread writer([&] { shard.Insert(&meeting); });
  const std::jthread compactor([&] { shard.Compact(&meeting); });
  RunRing({Shunt<0>, Shunt<1>});
}

SCENARIO(forty_unlike_deadlocks) {
  std::vector<std::jthread> rings;
  std::barrier all_running(40);
  std::deque<Line> lines;
  rings.reserve(40);
  for (const Shunter shunter : UnlikeShunters(std::make_index_sequence<40>())) {
    rings.emplace_back([&all_running, shunter, &line = lines.emplace_back(1)] {
      all_running.arrive_and_wait();
      shunter(line, 0);
    });
  }
  rings.clear();
}

SCENARIO(two_hundred_deadlocks) {
  std::vector<std::jthread> rings;
  std::barrier all_running(200);
  std::deque<Line> lines;
  rings.reserve(200);
  for (int i = 0; i < 200; ++i) {
    rings.emplace_back([&all_running, &line = lines.emplace_back(1)] {
      all_running.arrive_and_wait();
      Shunt<0>(line, 0);
    });
  }
  rings.clear();
}

// Far more shards come and go than the monitor keeps the history of.
SCENARIO(inserts) {
  for (int i = 0; i < 50'000; ++i) {
    const std::shared_lock catalog(catalog_mu);
    std::make_unique<Shard>()->Insert();
  }
}

SCENARIO(compacts) { Shard().Compact(); }

SCENARIO(takes_both_at_once) {
  Cache<1> cache;
  const std::scoped_lock both(cache.index_mu, cache.data_mu);
}

SCENARIO(pool_calls_itself) {
  Worker pool(nullptr);
  pool.Call([&] { pool.Call([] {}); });
}
