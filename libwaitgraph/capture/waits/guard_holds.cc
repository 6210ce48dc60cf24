#include "libwaitgraph/capture/waits/guard_holds.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "libwaitgraph/capture/guards/held_guards.h"
#include "libwaitgraph/capture/guards/lock_attempt.h"
#include "libwaitgraph/runtimes/scoped_names.h"
#include "libwaitgraph/symbols/frame_pointer.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

bool MayBeHowALockSleeps(ResourceKind kind) {
  return kind == ResourceKind::kFutex || kind == ResourceKind::kCondvar ||
         kind == ResourceKind::kSemaphore;
}

// Something larger may use a lock inside it in any way, so a guard of it need not hold that lock.
bool IsJustALock(const LockExtent& guarded, ResourceKind kind) {
  constexpr uint64_t kSmallLock = 16;
  return guarded.size <= (kind == ResourceKind::kRwlock ? sizeof(pthread_rwlock_t) : kSmallLock);
}

// A loop that spins for an element also takes its container's other locks, for a moment.
bool TellsMore(const LockAttempt& one, const LockAttempt& other) {
  return std::pair(!one.container.empty(), one.lock.has_value()) >
         std::pair(!other.container.empty(), other.lock.has_value());
}

class GuardHolds {
 public:
  GuardHolds(CaptureBuilder& builder, ProcessId process, bool reads_every_wait)
      : builder_(builder),
        process_(process),
        target_(builder.target(process)),
        catalog_(*target_.runtimes, *target_.memory),
        reads_every_wait_(reads_every_wait) {
    for (const Subject& subject : builder.subjects()) {
      if (subject.process == process && subject.thread.state != RunState::kExited)
        threads_.push_back(&subject);
    }
  }

  void Add() {
    for (const Subject* waiter : threads_) {
      const Actor& actor = builder_[waiter->actor];
      for (size_t i = 0; actor.is_settled && i < actor.waits.size(); ++i) Explain(*waiter, i);
    }
    AddQueuedWriters();
  }

 private:
  struct Holder {
    const Subject* thread;
    const HeldGuard* guard;
  };

  void Explain(const Subject& waiter, size_t wait_index) {
    const ResourceId id = builder_[waiter.actor].waits[wait_index].resource;
    const Resource& awaited = builder_[id];
    if (awaited.process != process_ || !IsInMemory(awaited.kind)) return;
    const auto is_holder = [](const Hold& hold) { return hold.mode != HoldMode::kQueued; };
    if (IsLock(awaited.kind) && std::ranges::any_of(awaited.holds, is_holder) &&
        !explained_.contains(id)) {
      AddPlaces(id);
    } else if (wait_index == 0 && MayLackHolders(waiter, awaited)) {
      FindHolders(waiter, builder_[waiter.actor].waits.front());
    }
  }

  bool MayLackHolders(const Subject& waiter, const Resource& awaited) {
    if (MayBeHowALockSleeps(awaited.kind)) return reads_every_wait_ || SymbolsShowALock(waiter);
    if (!IsLock(awaited.kind) || RunsOnce(awaited.kind) || awaited.kind == ResourceKind::kMutex)
      return false;
    // The shim has seen every holder of these, and withholds one only for a reason.
    return !target_.ledger || awaited.kind != ResourceKind::kRwlock;
  }

  bool SymbolsShowALock(const Subject& waiter) {
    constexpr size_t kFrames = 12;
    const ledger::Wait* wait = RecordedWait(waiter.thread);
    std::optional<Registers> registers =
        wait != nullptr && wait->is_scope == 0 ? RegistersAt(wait->site) : waiter.thread.registers;
    if (!registers) return false;
    Symbolizer& symbolizer = target_.symbolizer();
    return std::ranges::any_of(
        UnwindSleeper(symbolizer, *registers, *target_.memory, *target_.memory, kFrames).pcs,
        [&](Address pc) {
          const std::string& function = symbolizer.FunctionAt(pc);
          const LockFunction* row = catalog_.FunctionRow(function);
          if (row != nullptr) return row->role != LockFunction::Role::kWaitsWithout;
          return absl::AsciiStrToLower(std::string(UnscopedName(function))).starts_with("lock");
        });
  }

  // For holders that an owner field has named.
  void AddPlaces(ResourceId id) {
    const Address lock = builder_[id].address;
    for (Hold& hold : builder_[id].holds) {
      const Subject* owner = builder_.SubjectOf(hold.actor);
      if (hold.stack || hold.mode == HoldMode::kQueued || owner == nullptr ||
          owner->process != process_) {
        continue;
      }
      const std::vector<HeldGuard>& guards = GuardsOf(*owner).known;
      const auto guard = std::ranges::find_if(guards, [&](const HeldGuard& each) {
        return each.lock.Contains(lock) && !each.taken_at.empty();
      });
      if (guard != guards.end()) hold.stack = StackOf(*guard);
    }
  }

  void FindHolders(const Subject& waiter, Wait& wait) {
    const ResourceKind seen_kind = builder_[wait.resource].kind;
    const Address seen = builder_[wait.resource].address;
    const bool is_seen = IsLock(seen_kind) && seen != Address{};
    LockAttempt attempt = AttemptOf(waiter, /*needs_lock=*/!is_seen).value_or(LockAttempt{});
    // Of an unknown type of lock, only a sleep inside it is surely a wait for it.
    if (!attempt.kind && attempt.lock && seen != Address{} && !attempt.lock->Contains(seen))
      attempt = {};
    if (!attempt.lock && !attempt.container.empty()) attempt.lock = SoleHeldElement(attempt);
    if (!attempt.lock && !is_seen) return;

    std::vector<Holder> holders;
    if (attempt.lock) {
      holders =
          HoldersOf([&](const LockExtent& lock) { return lock.start == attempt.lock->start; });
    }
    if (holders.empty() && is_seen) {
      holders = HoldersOf([&](const LockExtent& lock) {
        return lock.Contains(seen) && IsJustALock(lock, seen_kind);
      });
    }
    // A wait for a condition is in the same functions as a wait for the lock.
    if (holders.empty() || IsHandedOver(holders.front().guard->lock.start, seen_kind)) return;

    const ResourceKind kind =
        is_seen ? seen_kind
                : attempt.kind.value_or(IsLock(seen_kind) ? seen_kind : ResourceKind::kCustomLock);
    const Address lock = holders.front().guard->lock.start;
    if (kind != seen_kind || lock != seen)
      wait.resource = builder_.ResourceAt(process_, kind, lock).id;
    // A reader is blocked by less, so that is the safer guess.
    if (seen_kind != ResourceKind::kRwlock) wait.is_shared = attempt.is_shared.value_or(true);
    const bool is_blocked_by_reader = holders.front().guard->is_shared == true && wait.is_shared;
    if (is_blocked_by_reader && !attempt.is_shared && seen_kind != ResourceKind::kRwlock)
      wait.is_shared = HasWaitingWriter(lock);
    if (builder_[wait.resource].need == Need::kUnknown) SetHolders(wait.resource, holders);
  }

  bool HasWaitingWriter(Address lock) {
    return std::ranges::any_of(threads_, [&](const Subject* thread) {
      const std::optional<LockAttempt>& attempt = AttemptOf(*thread, /*needs_lock=*/false);
      return attempt && attempt->is_shared == false && attempt->lock &&
             attempt->lock->start == lock;
    });
  }

  void SetHolders(ResourceId id, const std::vector<Holder>& holders) {
    explained_.insert(id);
    builder_[id].need = Need::kAll;
    for (const Holder& holder : holders) {
      const bool is_shared = holder.guard->is_shared.value_or(holders.size() > 1);
      const Hold hold{.actor = holder.thread->actor,
                      .mode = is_shared ? HoldMode::kShared : HoldMode::kExclusive,
                      .confidence = Confidence::kInferred,
                      .stack = StackOf(*holder.guard)};
      builder_[id].holds.push_back(hold);
    }
  }

  // Empty if the guards contradict each other.
  std::vector<Holder> HoldersOf(absl::FunctionRef<bool(const LockExtent&)> is_the_lock) {
    std::vector<Holder> holders;
    for (const Subject* thread : threads_) {
      const std::vector<HeldGuard>& guards = GuardsOf(*thread).known;
      const auto guard = std::ranges::find_if(guards, [&](const HeldGuard& each) {
        return !each.is_in_doubt && is_the_lock(each.lock);
      });
      if (guard != guards.end()) holders.push_back({thread, &*guard});
    }
    const auto is_exclusive = [](const Holder& each) { return each.guard->is_shared == false; };
    if (holders.size() > 1 && std::ranges::any_of(holders, is_exclusive)) holders.clear();
    return holders;
  }

  // The lock of an element is held only through its container's own type of guard. So if all the
  // threads together show one such lock, that is the one.
  std::optional<LockExtent> SoleHeldElement(const LockAttempt& attempt) {
    const auto is_its = [&](const std::string& type) {
      return type.starts_with(attempt.container + "::");
    };
    std::optional<LockExtent> sole;
    for (const Subject* thread : threads_) {
      const HeldGuards& guards = GuardsOf(*thread);
      if (!FramesOf(*thread)->is_complete || std::ranges::any_of(guards.unknown, is_its))
        return std::nullopt;
      for (const HeldGuard& guard : guards.known) {
        if (!is_its(guard.type)) continue;
        if (sole && sole->start != guard.lock.start) return std::nullopt;
        sole = guard.lock;
      }
    }
    return sole;
  }

  // A reader that sleeps while only readers hold the lock is behind a writer.
  void AddQueuedWriters() {
    std::map<ResourceId, std::vector<ActorId>> writers;
    std::set<ResourceId> with_readers;
    for (const Subject* thread : threads_) {
      const Actor& actor = builder_[thread->actor];
      if (actor.waits.empty() || !explained_.contains(actor.waits.front().resource)) continue;
      const Wait& wait = actor.waits.front();
      if (wait.is_shared) with_readers.insert(wait.resource);
      if (!wait.is_shared) writers[wait.resource].push_back(thread->actor);
    }
    for (const ResourceId id : with_readers) {
      std::vector<Hold>& holds = builder_[id].holds;
      if (holds.front().mode != HoldMode::kShared) continue;
      for (const ActorId writer : writers[id])
        holds.push_back({writer, HoldMode::kQueued, Confidence::kInferred});
    }
  }

  bool IsHandedOver(Address lock, ResourceKind kind) const {
    return target_.ledger && ((target_.ledger->UntrustedKinds() & ledger::BitOfKind(kind)) != 0 ||
                              std::ranges::count(target_.ledger->HandedOverLocks(), Raw(lock),
                                                 &ledger::Object::address) > 0);
  }

  std::optional<StackId> StackOf(const HeldGuard& guard) {
    if (guard.taken_at.empty()) return std::nullopt;
    return builder_.AddStack({process_, StackSource::Unwound{guard.taken_at}});
  }

  std::shared_ptr<const LiveStack> FramesOf(const Subject& thread, bool needs_registers = false) {
    return target_.FramesOf(thread.thread, needs_registers);
  }

  const std::optional<LockAttempt>& AttemptOf(const Subject& thread, bool needs_lock) {
    const auto [entry, is_new] = attempts_.try_emplace(thread.actor);
    std::optional<LockAttempt>& attempt = entry->second;
    if (is_new) attempt = FindLockAttempt(*FramesOf(thread), catalog_);
    if (!needs_lock) return attempt;
    if (attempt && !attempt->lock)
      attempt = FindLockAttempt(*FramesOf(thread, /*needs_registers=*/true), catalog_);
    // A thread that spins may show its lock at only some of its instructions.
    for (const ThreadSample& sample : thread.thread.samples) {
      if (attempt && attempt->lock && !attempt->container.empty()) break;  // None can tell more.
      std::optional<LockAttempt> other = FindLockAttempt(*target_.FramesIn(sample), catalog_);
      if (!other || (attempt && !TellsMore(*other, *attempt))) continue;
      other->frame_count = attempt ? attempt->frame_count : 0;
      attempt = std::move(other);
    }
    return attempt;
  }

  const HeldGuards& GuardsOf(const Subject& thread) {
    const auto [entry, is_new] = guards_.try_emplace(thread.actor);
    if (!is_new) return entry->second;
    const auto read = [&](bool needs_registers) {
      const std::shared_ptr<const LiveStack> stack = FramesOf(thread, needs_registers);
      const std::optional<LockAttempt> attempt = FindLockAttempt(*stack, catalog_);
      return FindHeldGuards(*stack, attempt ? attempt->frame_count : 0, catalog_);
    };
    entry->second = read(/*needs_registers=*/false);
    if (entry->second.lacks_registers && target_.may_stop) entry->second = read(true);
    return entry->second;
  }

  CaptureBuilder& builder_;
  ProcessId process_;
  Target& target_;
  GuardCatalog catalog_;
  bool reads_every_wait_;
  std::vector<const Subject*> threads_;
  std::map<ActorId, std::optional<LockAttempt>> attempts_;
  std::map<ActorId, HeldGuards> guards_;
  std::set<ResourceId> explained_;  // Whose holders have come from guards.
};

}  // namespace

void AddGuardHolds(CaptureBuilder& builder, bool reads_every_wait) {
  for (const ProcessId process : builder.target_ids()) {
    if (builder.target(process).memory != nullptr)
      GuardHolds(builder, process, reads_every_wait).Add();
  }
}

}  // namespace waitgraph
