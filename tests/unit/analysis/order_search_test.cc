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
  // kAwait needs `needed` signals from any threads, as a future, a latch or a condition does. kTake
  // uses one up, as with a semaphore. kInitialised is the signal that ends a once flag's
  // initialiser.
  enum Type { kLock, kUnlock, kCreate, kJoin, kSignal, kAwait, kTake, kInitialised } type;
  size_t target;
  bool is_shared = false;
  bool is_try = false;  // If it fails, the thread skips to the matching unlock.
  size_t needed = 1;
  std::vector<ledger::LogEntry> logged;  // For a signal or a wait, in the run that was seen.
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

// Makes up a run, step by step, and so a program that can finish.
class SignallingRun {
 public:
  explicit SignallingRun(std::mt19937& random) : random_(random), program_(4), segments_(4) {
    for (size_t thread = 1; thread < program_.size(); ++thread)
      program_[0].push_back({Operation::kCreate, thread});
    if (random() % 3 == 0) Initialise(1);
    for (int step = 0; step < 14; ++step) {
      const size_t thread = 1 + random() % 3;
      const size_t channel = random() % kBarrier;
      switch (random() % 10) {
        case 0:
        case 1:
        case 2:
          Nest(thread);
          Signal(thread, channel);
          break;
        case 3:
          Signal(thread, channel);
          break;
        case 4:
          Meet();
          break;
        default:
          if (Wait(thread, channel)) Nest(thread);
      }
    }
  }

  const Program& program() const { return program_; }

  // Whether no channel has two signallers, and no semaphore two takers.
  bool is_plain() const { return is_plain_; }

 private:
  enum Channel : size_t { kCondition, kSemaphore, kOnce, kBarrier, kChannels };

  static uint32_t Serial(size_t thread) { return static_cast<uint32_t>(thread + 1); }

  void Nest(size_t thread) {
    if (++nests_ <= 5) AddNest(random_, program_[thread]);
  }

  void Log(size_t thread, ledger::LogType type, ledger::SequenceEntry entry) {
    program_[thread].back().logged.push_back(ledger::AsLogEntry(type, entry));
    if (ledger::EndsSegment(type)) ++segments_[thread];
  }

  void Initialise(size_t thread) {
    Nest(thread);
    program_[thread].push_back({Operation::kInitialised, kOnce});
    Log(thread, ledger::LogType::kInitialised, {.source = ledger::kFirstInitialiser});
    sent_[kOnce].push_back({.segments = UINT32_MAX, .source = ledger::kFirstInitialiser});
  }

  void Signal(size_t thread, size_t channel) {
    if (channel == kOnce) return;
    program_[thread].push_back({Operation::kSignal, channel});
    std::vector<ledger::SequenceEntry>& sent = sent_[channel];
    ledger::SequenceEntry entry{.channel = Serial(channel),
                                .source = Serial(thread),
                                .turn = sent.empty() ? 0U : sent.back().turn};
    if (channel != kBarrier && !sent.empty() && sent.back().source != entry.source) {
      is_plain_ = false;
      ++entry.turn;
      Log(thread, ledger::LogType::kRival, entry);
    }
    Log(thread, ledger::LogType::kCut, {});
    entry.segments = segments_[thread];
    sent.push_back(entry);
  }

  bool Wait(size_t thread, size_t channel) {
    const bool takes = channel == kSemaphore;
    if (sent_[channel].size() <= (takes ? takers_.size() : 0)) return false;
    program_[thread].push_back({takes ? Operation::kTake : Operation::kAwait, channel});
    const auto taken = static_cast<size_t>(takes ? std::ranges::count(takers_, thread) : 0);
    Log(thread, ledger::LogType::kAwaited, sent_[channel][taken]);
    if (takes) {
      is_plain_ &= taken == takers_.size();
      takers_.push_back(thread);
    }
    return true;
  }

  void Meet() {
    for (size_t thread = 1; thread < program_.size(); ++thread) Signal(thread, kBarrier);
    const std::vector<ledger::SequenceEntry>& sent = sent_[kBarrier];
    for (size_t thread = 1; thread < program_.size(); ++thread) {
      program_[thread].push_back(
          {.type = Operation::kAwait, .target = kBarrier, .needed = sent.size()});
      for (size_t back = 1; back < program_.size(); ++back)
        Log(thread, ledger::LogType::kAwaited, sent[sent.size() - back]);
    }
  }

  std::mt19937& random_;
  Program program_;
  std::vector<uint32_t> segments_;
  std::vector<ledger::SequenceEntry> sent_[kChannels];
  std::vector<size_t> takers_;
  int nests_ = 0;
  bool is_plain_ = true;
};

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

  size_t SignalsLeft(const State& state, size_t channel) const {
    size_t left = 0;
    for (size_t thread = 0; thread < state.size(); ++thread) {
      for (size_t i = 0; i < state[thread].first; ++i) {
        const Operation& done = program_[thread][i];
        if (done.target != channel) continue;
        if (done.type == Operation::kSignal || done.type == Operation::kInitialised) ++left;
        if (done.type == Operation::kTake) --left;
      }
    }
    return left;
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
    const bool waits = next.type == Operation::kAwait || next.type == Operation::kTake;
    if (waits && SignalsLeft(state, next.target) < next.needed) return {};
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
    bool wants_lock = false;
    bool can_move = false;
    for (size_t thread = 0; thread < state.size(); ++thread) {
      if (state[thread].first == program_[thread].size()) continue;
      wants_lock |= program_[thread][state[thread].first].type == Operation::kLock;
      if (thread > 0 && !HasDone(state, 0, Operation::kCreate, thread)) continue;
      const std::optional<State> next = After(state, thread);
      can_move |= next.has_value();
      if (next && Explore(*next)) return true;
    }
    return wants_lock && !can_move;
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
      log.insert(log.end(), operation.logged.begin(), operation.logged.end());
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

// With rivals, the rule may predict what no schedule brings about, but it must miss nothing.
TEST(OrderSearch, AgreesWithEveryScheduleOfProgramsThatSignal) {
  constexpr unsigned kPrograms = 3000;
  int can_deadlock = 0;
  int kept_apart = 0;
  std::vector<unsigned> misses;
  std::vector<unsigned> false_alarms;
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    std::mt19937 random(seed);
    const SignallingRun run(random);
    const bool is_real = Explorer(run.program()).CanDeadlock();
    const bool is_predicted = IsPredicted(run.program());
    can_deadlock += is_real ? 1 : 0;
    if (is_real && !is_predicted) misses.push_back(seed);
    if (!is_real && is_predicted && run.is_plain()) false_alarms.push_back(seed);
    Program unlogged = run.program();
    for (std::vector<Operation>& thread : unlogged) {
      for (Operation& operation : thread) operation.logged.clear();
    }
    kept_apart += !is_predicted && IsPredicted(unlogged) ? 1 : 0;
  }
  std::cout << can_deadlock << " of " << kPrograms << " programs can deadlock; signals rule out "
            << kept_apart << "\n";
  EXPECT_GT(can_deadlock, 300);
  EXPECT_GT(kept_apart, 200);
  EXPECT_EQ(misses, std::vector<unsigned>());
  EXPECT_EQ(false_alarms, std::vector<unsigned>());
}

}  // namespace
}  // namespace waitgraph
