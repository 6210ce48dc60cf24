#include "libwaitgraph/capture/waits/library_calls.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/waits/call_stacks.h"

namespace waitgraph {
namespace {

bool HasCallTrait(const LibraryCall& call, uint32_t trait) { return (call.traits & trait) != 0; }

bool SleepsWithNoTimeout(const Actor& thread) {
  return thread.is_settled &&
         (thread.activity == Activity::kBlocked || thread.activity == Activity::kInput);
}

std::optional<Address> FutexOf(const Subject& thread) {
  const auto futex = thread.thread.call ? AsFutexWait(*thread.thread.call) : std::nullopt;
  return futex ? std::optional(futex->word) : std::nullopt;
}

// The futexes of one barrier or condition variable are closer than those of any two.
bool SleepOnOneObject(const Subject& one, const Subject& other) {
  constexpr uint64_t kNear = 16;
  const std::optional<Address> first = FutexOf(one);
  const std::optional<Address> second = FutexOf(other);
  return first && second && Raw(*first) + kNear - Raw(*second) <= 2 * kNear;
}

class LibraryCallFinder {
 public:
  LibraryCallFinder(CaptureBuilder& builder, ProcessId process)
      : builder_(builder), target_(builder.target(process)), stacks_(target_) {
    for (const Subject& subject : builder.subjects()) {
      if (subject.process == process && !IsGone(builder[subject.actor]))
        threads_.push_back(&subject);
    }
  }

  void Run() {
    for (const Subject* thread : threads_) NameCall(*thread);
    for (const auto& [actor, row] : rows_) {
      if (SleepsWithNoTimeout(builder_[actor])) AddWait(*builder_.SubjectOf(actor), row);
    }
  }

 private:
  using Row = CallStack::Row;
  using Threads = std::vector<const Subject*>;

  const Resource* AwaitedBy(const Subject& thread) {
    const std::vector<Wait>& waits = builder_[thread.actor].waits;
    return waits.empty() ? nullptr : &builder_[waits.front().resource];
  }

  void NameCall(const Subject& thread) {
    const Activity activity = builder_[thread.actor].activity;
    if (!thread.thread.call || activity == Activity::kRunning || activity == Activity::kManaged)
      return;
    // Code in headers sleeps on bare futexes, and the user's may be inlined in a library's.
    const Resource* awaited = AwaitedBy(thread);
    const bool needs_inlined = stacks_.Head(thread, /*with_inlined=*/false).FindRow() ||
                               (awaited != nullptr && awaited->kind == ResourceKind::kFutex);
    const CallStack& head = stacks_.Head(thread, needs_inlined);
    std::optional<BlockedCall>& call = builder_[thread.actor].library_call;
    if (std::optional<Row> row = head.FindRow()) {
      call = {row->function, std::string(row->call->advice),
              HasCallTrait(*row->call, call_traits::kMeantToEnd)};
      rows_.emplace(thread.actor, *std::move(row));
    } else if (std::string function = head.PublicFunction(); !function.empty()) {
      // A stripped library names only the way in.
      const std::optional<ResourceKind> kind = target_.runtimes->KindAwaitedIn(function);
      if (kind && awaited != nullptr && awaited->kind == ResourceKind::kFutex)
        builder_[builder_[thread.actor].waits.front().resource].kind = *kind;
      call = {std::move(function)};
      AddWaitForPool(thread, head);
    }
  }

  // An owner that is known says more than a row can. So does a signaller that is gone.
  bool IsExplained(const Subject& waiter, const Row& row) {
    const Resource* awaited = AwaitedBy(waiter);
    if (awaited == nullptr) return false;
    if (awaited->last_signal && IsGone(builder_[awaited->last_signal->actor]) &&
        HasCallTrait(*row.call, call_traits::kNeedsWorkers)) {
      return true;
    }
    // The join of a library's own thread leads further only if the library has called the user.
    if (awaited->kind == ResourceKind::kThreadExit) {
      return !HasCallTrait(*row.call, call_traits::kOverdueAlone) ||
             std::ranges::any_of(threads_, [&](const Subject* thread) {
               const CallStack* stack = stacks_.Whole(*thread);
               return stack != nullptr && stack->WasStartedBy(*row.table) &&
                      stack->HasUsersCode(*row.table);
             });
    }
    return IsLock(awaited->kind) || (!awaited->holds.empty() && !RunsOwnTask(*row.call));
  }

  bool RunsOwnTask(const LibraryCall& call) {
    return !call.own_tasks.empty() && std::ranges::any_of(threads_, [&](const Subject* thread) {
      const CallStack* stack = stacks_.Whole(*thread);
      return stack != nullptr && stack->Has(call.own_tasks);
    });
  }

  bool UsesLibrary(const Row& row, const Subject& other, const CallStack& stack) {
    return stack.HasUsersCode(*row.table) &&
           (stack.Has(row.table->own) || stacks_.HasCallTo(other, row.table->own));
  }

  bool MayBeIdle(const Subject& thread) {
    const Resource* awaited = AwaitedBy(thread);
    const Actor& actor = builder_[thread.actor];
    return actor.activity != Activity::kRunning && (awaited == nullptr || !IsLock(awaited->kind)) &&
           MatchesAny({"futex*", "*poll*", "*select*", "restart_syscall"}, actor.system_call);
  }

  bool IsNeeded(const Row& row, const Subject& other, const CallStack& stack) {
    using namespace call_traits;
    const LibraryCall& call = *row.call;
    if (stack.IsCalledBack(*row.table, call.callers) || stack.Has(call.own_tasks)) return true;
    // It may be about to call back, or its callback may have left by a tail call.
    if ((!MayBeIdle(other) || HasCallTrait(call, kNeedsWorkers)) && stack.Has(call.callers))
      return true;
    if (HasCallTrait(call, kNeedsMainThread) && other.thread.tid == target_.pid)
      return rows_.contains(other.actor) || !stack.IsBlockedIn(*row.table, row.table->own);
    return HasCallTrait(call, kNeedsUsers) && UsesLibrary(row, other, stack);
  }

  void NarrowToJoined(const Subject& waiter, Threads& needed) {
    constexpr uint64_t kSizeOfThreadObject = 256;
    const std::optional<Address> futex = FutexOf(waiter);
    if (!futex) return;
    // What a join sleeps on often lies in the same object as the thread's handle, after it.
    for (uint64_t back = 0; back < kSizeOfThreadObject; back += sizeof(Address)) {
      const Address at{(Raw(*futex) - back) / sizeof(Address) * sizeof(Address)};
      const Address word = target_.memory->Read<Address>(at).value_or(Address{});
      const std::optional<pid_t> tid = target_.runtimes->TidOf(*target_.memory, word);
      const auto joined =
          std::ranges::find(needed, tid, [](const Subject* it) { return it->thread.inner_tid; });
      if (joined == needed.end()) continue;
      needed = Threads{*joined};
      return;
    }
    std::map<std::pair<uint64_t, size_t>, std::set<const Subject*>> by_nearness;
    for (const Subject* thread : needed) {
      for (const auto& [pointer, depth] : stacks_.PointersAtHand(*thread)) {
        const uint64_t distance = Raw(*futex) - Raw(pointer);
        if (distance < kSizeOfThreadObject) by_nearness[{distance, depth}].insert(thread);
      }
    }
    if (by_nearness.empty()) return;
    const std::set<const Subject*>& nearest = by_nearness.begin()->second;
    needed.assign(nearest.begin(), nearest.end());
  }

  // All that could be the one that the call needs. Null if a thread that is not among them could
  // be.
  std::optional<Threads> FindNeeded(const Subject& waiter, const Row& row) {
    using namespace call_traits;
    Threads needed;
    Threads in_same_call;
    for (const Subject* other : threads_) {
      if (HasCallTrait(*row.call, kNeedsSleepers)) {
        if (other != &waiter && SleepOnOneObject(waiter, *other)) needed.push_back(other);
        continue;
      }
      const CallStack* stack = stacks_.Whole(*other);
      if (stack == nullptr) return std::nullopt;
      const bool stands = SleepsWithNoTimeout(builder_[other->actor]);
      if (HasCallTrait(*row.call, kNeedsOwnThreads) && !stands && stack->WasStartedBy(*row.table))
        return std::nullopt;
      if (!IsNeeded(row, *other, *stack)) continue;
      const auto its_row = rows_.find(other->actor);
      if (!stands || its_row == rows_.end() || its_row->second.call != row.call) {
        needed.push_back(other);
      } else if ((HasCallTrait(*row.call, kMayNeedItself) && stack->WasStartedBy(*row.table)) ||
                 (HasCallTrait(*row.call, kMayNeedPeer) && other != &waiter)) {
        in_same_call.push_back(other);
      }
    }
    if (HasCallTrait(*row.call, kJoinsOne)) NarrowToJoined(waiter, needed);
    // Those in the same call can go on only if one of the others can.
    return needed.empty() ? in_same_call : needed;
  }

  void AddWait(const Subject& waiter, const Row& row) {
    const LibraryCall& call = *row.call;
    if (call.awaited.empty() || IsExplained(waiter, row)) return;
    const std::optional<Threads> needed = FindNeeded(waiter, row);
    const bool is_known =
        needed && (!needed->empty() || HasCallTrait(call, call_traits::kOverdueAlone));
    std::vector<Hold> holds;
    for (const Subject* thread : needed.value_or(Threads()))
      holds.push_back({thread->actor, HoldMode::kServes, Confidence::kInferred});
    const Resource* awaited = AwaitedBy(waiter);
    if (awaited != nullptr && !is_known) return;
    if (awaited != nullptr && awaited->kind == ResourceKind::kCondvarWaiters) {
      Resource& waiters = builder_[builder_[waiter.actor].waits.front().resource];
      waiters.need = Need::kAll;
      waiters.holds = std::move(holds);
      return;
    }
    const Place place{2, Index(waiter.process),
                      absl::HashOf(&call, needed.has_value(), needed.value_or(Threads()))};
    const ResourceId id =
        builder_.ResourceAt(waiter.process, ResourceKind::kLibraryCall, Address{}, place).id;
    builder_[id].name = call.awaited;
    builder_[id].need = is_known ? Need::kAny : Need::kUnknown;
    builder_[id].holds = std::move(holds);
    std::vector<Wait>& waits = builder_[waiter.actor].waits;
    waits.resize(std::max<size_t>(waits.size(), 1));
    waits.front() = {.resource = id, .confidence = Confidence::kInferred};
  }

  // An event loop that has nothing to do but wait for jobs that cannot start.
  void AddWaitForPool(const Subject& loop, const CallStack& head) {
    if (!SleepsWithNoTimeout(builder_[loop.actor]) || AwaitedBy(loop) != nullptr) return;
    for (const CallTable* table : target_.runtimes->CallTables()) {
      if (!table->pool || !head.IsBlockedIn(*table, table->pool->loop_functions)) continue;
      if (const std::optional<ResourceId> pool = FindFullPool(loop, *table))
        builder_[loop.actor].waits = {{.resource = *pool, .confidence = Confidence::kInferred}};
    }
  }

  std::optional<ResourceId> FindFullPool(const Subject& loop, const CallTable& table) {
    const std::optional<Address> code = stacks_.CodeThatBlocks(loop);
    if (!table.pool || !code) return std::nullopt;
    const LibraryPool& row = *table.pool;
    const uint64_t backlog = row.count_queued(target_.AsScene(), *code);
    if (backlog == 0) return std::nullopt;
    Resource pool{.kind = ResourceKind::kExecutor,
                  .process = loop.process,
                  .name = std::string(row.name),
                  .need = Need::kAny};
    pool.backlog = backlog;
    for (const Subject* thread : threads_) {
      const CallStack* stack = stacks_.Whole(*thread);
      if (stack == nullptr) return std::nullopt;
      if (stack->WasStartedBy(table)) pool.holds.push_back({thread->actor, HoldMode::kServes});
    }
    if (const auto post =
            target_.ledger ? target_.ledger->LastWakeOf(row.post_key) : std::nullopt) {
      pool.last_signal = {builder_.RecordedThread(loop.process, post->thread),
                          builder_.AddStack({loop.process, post->site})};
    }
    return builder_.snapshot().resources.Add(std::move(pool));
  }

  CaptureBuilder& builder_;
  Target& target_;
  CallStacks stacks_;
  Threads threads_;
  std::map<ActorId, Row> rows_;
};

}  // namespace

void AddLibraryCalls(CaptureBuilder& builder) {
  for (const ProcessId process : builder.target_ids()) {
    if (builder.target(process).memory != nullptr) LibraryCallFinder(builder, process).Run();
  }
}

}  // namespace waitgraph
