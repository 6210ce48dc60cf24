#include "libwaitgraph/capture/waits/standings.h"

#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/capture/waits/handlers.h"
#include "libwaitgraph/capture/waits/takers.h"
#include "libwaitgraph/symbols/names.h"

namespace waitgraph {
namespace {

// How far below its caller's later calls the call that took a lock may have reached.
constexpr uint64_t kLockCallDepth = 8192;

const ledger::Site* SiteOfHold(const ThreadState& holder, Address lock) {
  if (!holder.recorded) return nullptr;
  for (const ledger::Hold& hold : holder.recorded->holds) {
    if (hold.lock.address == Raw(lock)) return &hold.site;
  }
  return nullptr;
}

// It sleeps until there is work, and not because another thread is in its way.
bool IsBetweenJobs(const Snapshot& snapshot, const Actor& thread) {
  const bool sleeps = thread.activity == Activity::kInput || thread.activity == Activity::kTimer ||
                      thread.activity == Activity::kPolling ||
                      thread.activity == Activity::kBlocked;
  return sleeps && std::ranges::all_of(thread.waits, [&](const Wait& wait) {
           const ResourceKind kind = snapshot.resources[wait.resource].kind;
           return wait.is_relock || (!IsLock(kind) && kind != ResourceKind::kThreadExit);
         });
}

// One thread's hold of one lock.
class HoldInquiry {
 public:
  HoldInquiry(CaptureBuilder& builder, HolderStacks& stacks, const Subject& holder, ResourceId lock)
      : builder_(builder),
        stacks_(stacks),
        holder_(holder),
        target_(holder.target),
        lock_(builder[lock]),
        site_(SiteOfHold(holder.thread, lock_.address)),
        waits_for_it_(std::ranges::count(builder[holder.actor].waits, lock, &Wait::resource) > 0),
        live_(stacks.Of(holder)) {}

  // `has_guard` is whether a variable in one of the holder's frames is known to hold it.
  std::optional<Standing> FindStanding(bool has_guard) {
    if (live_.pcs.empty() || live_.is_trail || live_.sps.size() != live_.pcs.size())
      return std::nullopt;
    if (!live_.interrupted.empty())
      return WasTakenBeforeSignal() ? std::optional(Standing::kInterrupted) : std::nullopt;
    if (site_ == nullptr && has_guard) return std::nullopt;
    if (site_ != nullptr && IsOnOtherStack(Address{site_->sp()})) return Standing::kYielded;
    if (site_ == nullptr && RunsFiber())
      return waits_for_it_ ? std::optional(Standing::kAmongFibers) : std::nullopt;

    const bool idles = IsBetweenJobs(builder_.snapshot(), builder_[holder_.actor]);
    if (!idles && !waits_for_it_) return std::nullopt;
    const RawStack taken = site_ != nullptr ? stacks_.OfSite(holder_, *site_) : RawStack{};
    switch (FindFateOfTaker(target_, stacks_.calls(), taken, live_)) {
      case TakersFate::kSuspended:
        return Standing::kYielded;
      case TakersFate::kReturnedEarly:
        return idles ? Standing::kLeftBehind : Standing::kReturned;
      case TakersFate::kNowhere:
        return idles ? std::optional(Standing::kOutOfSight) : std::nullopt;
      case TakersFate::kMayRelease:
        break;
    }
    return std::nullopt;
  }

  // Of an allocator that is built on mutexes, or of stdio.
  const LockedCalls* InterruptedCalls() const {
    return LockedCallsAmong(target_, InterruptedCode(live_));
  }

 private:
  bool ReleasesLocks(std::span<const Address> pcs) {
    return std::ranges::any_of(pcs, [&](Address pc) {
      const CallIndex::LockUse use = stacks_.calls().LockUseAround(pc);
      return use == CallIndex::LockUse::kBalanced || use == CallIndex::LockUse::kReleases;
    });
  }

  bool WasTakenBeforeSignal() {
    if (site_ != nullptr) {
      const Address sp{site_->sp()};
      const Address signal_frame = live_.sps[live_.interrupted.front() - 1];
      return sp > signal_frame || sp + kLockCallDepth < live_.sps.front();
    }
    const bool may_have_taken =
        InterruptedCalls() != nullptr || ReleasesLocks(InterruptedCode(live_));
    return may_have_taken && (waits_for_it_ || !ReleasesLocks(InnermostHandler(live_)));
  }

  bool IsInFoundation(Address pc) const {
    const Module* module = target_.symbolizer().ModuleAt(pc);
    return module != nullptr && target_.runtimes->IsFoundation(module->path);
  }

  bool RunsFiber() const {
    const bool has_fiber_code = std::ranges::any_of(live_.pcs, [&](Address pc) {
      return target_.runtimes->IsFiberCode(WithoutReturnType(target_.symbolizer().FunctionAt(pc)));
    });
    // makecontext leaves a return into a part of libc that has neither a name nor a caller.
    const size_t size = live_.pcs.size();
    // With frame pointers, the walk may go on into the stack that has made the fiber.
    const bool changes_stack =
        target_.view().MappingAt(live_.sps.front()) != target_.view().MappingAt(live_.sps.back());
    return has_fiber_code || changes_stack ||
           (live_.is_cut_short && size > 1 && IsInFoundation(live_.pcs.back()) &&
            !IsInFoundation(live_.pcs[size - 2]));
  }

  bool IsOnOtherStack(Address sp) const {
    const Mapping* then = target_.view().MappingAt(sp);
    const Mapping* now = target_.view().MappingAt(live_.sps.front());
    if (then == nullptr || now == nullptr) return false;
    // Fibers' stacks often lie side by side in the heap.
    return then != now ||
           (RunsFiber() && (sp > live_.sps.back() || sp + kLockCallDepth < live_.sps.front()));
  }

  CaptureBuilder& builder_;
  HolderStacks& stacks_;
  const Subject& holder_;
  Target& target_;
  const Resource& lock_;
  const ledger::Site* site_;
  bool waits_for_it_;
  RawStack live_;
};

// A function may well return with the others held, or they are taken in code that cannot be read.
bool IsScopedLock(ResourceKind kind) {
  return IsLock(kind) && IsInMemory(kind) && !RunsOnce(kind) && !IsClaimed(kind) &&
         kind != ResourceKind::kGil && kind != ResourceKind::kDispatchQueue &&
         kind != ResourceKind::kLoaderLock && kind != ResourceKind::kPythonLock &&
         kind != ResourceKind::kPythonRlock;
}

void AddStanding(CaptureBuilder& builder, HolderStacks& stacks, const Subject& holder,
                 ResourceId id, Hold& hold) {
  HoldInquiry inquiry(builder, stacks, holder, id);
  hold.standing = inquiry.FindStanding(hold.stack.has_value());
  Resource& lock = builder[id];
  const bool is_libcs = lock.kind == ResourceKind::kStreamLock;
  if (hold.standing != Standing::kInterrupted && is_libcs) hold.standing.reset();
  if (hold.standing != Standing::kInterrupted || is_libcs) return;
  // jemalloc's locks are plain mutexes.
  const LockedCalls* calls = inquiry.InterruptedCalls();
  if (calls == nullptr || calls->kind != ResourceKind::kAllocatorLock) return;
  for (const Subject& waiter : builder.subjects()) {
    if (waiter.process != holder.process ||
        std::ranges::count(builder[waiter.actor].waits, id, &Wait::resource) == 0) {
      continue;
    }
    if (LockedCallsAmong(waiter.target, InnermostHandler(stacks.Of(waiter))) == calls)
      lock.kind = calls->kind;
    return;
  }
}

}  // namespace

void AddStandings(CaptureBuilder& builder) {
  std::map<ProcessId, HolderStacks> stacks;
  const auto stacks_of = [&](const Subject& subject) -> HolderStacks& {
    return stacks.try_emplace(subject.process, subject.target).first->second;
  };
  std::set<ResourceId> awaited;
  for (const Subject& waiter : builder.subjects()) {
    if (waiter.target.memory == nullptr || !builder[waiter.actor].is_settled) continue;
    AddInterruptedHolder(builder, stacks_of(waiter), waiter);
    for (const Wait& wait : builder[waiter.actor].waits) {
      if (IsScopedLock(builder[wait.resource].kind)) awaited.insert(wait.resource);
    }
  }
  for (const ResourceId id : awaited) {
    for (Hold& hold : builder[id].holds) {
      const Subject* holder = builder.SubjectOf(hold.actor);
      if (hold.standing || hold.mode == HoldMode::kQueued || holder == nullptr ||
          holder->target.memory == nullptr || IsGone(builder[hold.actor])) {
        continue;
      }
      AddStanding(builder, stacks_of(*holder), *holder, id, hold);
    }
  }
}

}  // namespace waitgraph
