// The lock-order rule against an exhaustive search of the schedules of small random programs.
#include "libwaitgraph/analysis/orders/order_search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <set>

#include "libwaitgraph/capture/history/order_collector.h"

namespace waitgraph {
namespace {

constexpr size_t kLocks = 4;
constexpr size_t kWritersLock =
    3;  // A rwlock that prefers writers. The one before prefers readers.

struct Operation {
  enum Type { kLock, kUnlock, kCreate, kJoin } type;
  size_t target;
  bool is_shared = false;
  bool is_try = false;  // If it fails, the thread skips to the matching unlock.
};

using Program = std::vector<std::vector<Operation>>;  // Thread 0 starts the others.

void AddNest(std::mt19937& random, std::vector<Operation>& thread) {
  std::vector<size_t> locks = {0, 1, 2, 3};
  for (size_t i = kLocks; i > 1; --i) std::swap(locks[i - 1], locks[random() % i]);
  locks.resize(1 + random() % 3);
  for (const size_t lock : locks) {
    thread.push_back({Operation::kLock, lock, lock >= 2 && random() % 3 != 0, random() % 8 == 0});
  }
  for (; !locks.empty(); locks.pop_back()) thread.push_back({Operation::kUnlock, locks.back()});
}

Program RandomProgram(std::mt19937& random) {
  Program program(3 + random() % 2);
  std::vector<size_t> running;
  for (size_t thread = 1; thread < program.size(); ++thread) {
    for (size_t nests = 1 + random() % 2; nests > 0; --nests) AddNest(random, program[thread]);
    program[0].push_back({Operation::kCreate, thread});
    running.push_back(thread);
    if (random() % 4 == 0) AddNest(random, program[0]);
    if (random() % 4 == 0) {
      program[0].push_back({Operation::kJoin, running.front()});
      running.erase(running.begin());
    }
  }
  return program;
}

// Tries every interleaving. A state is each thread's position, and whether it is queued to write.
class Explorer {
 public:
  explicit Explorer(const Program& program) : program_(program) {}

  bool CanDeadlock() { return Explore(State(program_.size())); }

 private:
  using State = std::vector<std::pair<size_t, bool>>;

  bool HasDone(const State& state, size_t thread, Operation::Type type, size_t target) const {
    return std::any_of(
        program_[thread].begin(), program_[thread].begin() + static_cast<long>(state[thread].first),
        [&](const Operation& done) { return done.type == type && done.target == target; });
  }

  bool IsBlocked(const State& state, const Operation& wanted) const {
    for (size_t thread = 0; thread < state.size(); ++thread) {
      const Operation* hold = nullptr;
      for (size_t i = 0; i < state[thread].first; ++i) {
        const Operation& done = program_[thread][i];
        if (done.target == wanted.target && done.type == Operation::kLock) hold = &done;
        if (done.target == wanted.target && done.type == Operation::kUnlock) hold = nullptr;
      }
      if (hold != nullptr && !(hold->is_shared && wanted.is_shared)) return true;
      if (wanted.is_shared && wanted.target == kWritersLock && state[thread].second) return true;
    }
    return false;
  }

  std::optional<State> After(State state, size_t thread) const {
    const std::vector<Operation>& operations = program_[thread];
    size_t& position = state[thread].first;
    const Operation& next = operations[position];
    if (next.type == Operation::kJoin && state[next.target].first < program_[next.target].size())
      return {};
    if (next.type == Operation::kLock && IsBlocked(state, next)) {
      if (!next.is_try) {
        const bool can_queue =
            next.target == kWritersLock && !next.is_shared && !state[thread].second;
        state[thread].second = true;
        return can_queue ? std::optional(state) : std::nullopt;
      }
      while (operations[position].type != Operation::kUnlock ||
             operations[position].target != next.target)
        ++position;
    }
    state[thread] = {position + 1, false};
    return state;
  }

  bool Explore(const State& state) {
    if (!seen_.insert(state).second) return false;
    bool is_finished = true;
    bool can_move = false;
    for (size_t thread = 0; thread < state.size(); ++thread) {
      if (state[thread].first == program_[thread].size()) continue;
      is_finished = false;
      if (thread > 0 && !HasDone(state, 0, Operation::kCreate, thread)) continue;
      const std::optional<State> next = After(state, thread);
      can_move |= next.has_value();
      if (next && Explore(*next)) return true;
    }
    return !is_finished && !can_move;
  }

  const Program& program_;
  std::set<State> seen_;
};

// The log that the shim writes for a run in which every try-lock succeeds.
bool IsPredicted(const Program& program) {
  OrderCollector collector;
  for (size_t thread = 0; thread < program.size(); ++thread) {
    std::vector<ledger::LogEntry> log;
    const auto add = [&](ledger::LogType type, size_t number) {
      log.push_back(ledger::ThreadEntry(type, static_cast<uint32_t>(number + 1)));
    };
    add(ledger::LogType::kBegin, thread);
    uint16_t depth = 0;
    for (const Operation& operation : program[thread]) {
      if (operation.type == Operation::kUnlock) --depth;
      if (operation.type == Operation::kCreate) add(ledger::LogType::kCreated, operation.target);
      if (operation.type == Operation::kJoin) add(ledger::LogType::kJoined, operation.target);
      if (operation.type != Operation::kLock) continue;
      ledger::Object lock{
          .address = 64 + operation.target, .generation = 1, .kind = ResourceKind::kRwlock};
      if (operation.is_shared) lock.mode |= ledger::kShared;
      if (operation.is_try) lock.mode |= ledger::kGivesUp;
      if (operation.target == kWritersLock) lock.mode |= ledger::kPrefersWriters;
      log.push_back(ledger::LockEntry(ledger::LogType::kAcquires, lock, depth++, 0));
    }
    collector.Consume(Address{thread}, log);
  }
  const OrderSearchResult result = SearchOrders(collector.history(), false);
  EXPECT_TRUE(result.is_complete);
  return !result.cycles.empty();
}

TEST(OrderSearch, AgreesWithAnExhaustiveSearchOfSchedules) {
  constexpr unsigned kPrograms = 5000;
  int can_deadlock = 0;
  std::vector<unsigned> misses;
  std::vector<unsigned> false_alarms;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    std::mt19937 random(seed);
    const Program program = RandomProgram(random);
    const bool is_real = Explorer(program).CanDeadlock();
    can_deadlock += is_real ? 1 : 0;
    if (is_real != IsPredicted(program)) (is_real ? misses : false_alarms).push_back(seed);
  }
  std::cout << can_deadlock << " of " << kPrograms << " programs can deadlock; " << misses.size()
            << " missed, " << false_alarms.size() << " false alarms\n";
  EXPECT_GT(can_deadlock, 1000);
  EXPECT_LT(can_deadlock, 4000);
  EXPECT_EQ(misses, std::vector<unsigned>());
  EXPECT_EQ(false_alarms, std::vector<unsigned>());
}

}  // namespace
}  // namespace waitgraph
