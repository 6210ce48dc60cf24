#include "libwaitgraph/capture/waits/handlers.h"

#include <algorithm>

namespace waitgraph {
namespace {

constexpr size_t kFramesInLockedCode = 16;
// A stripped libc does not name the functions that take its locks. Those that share a lock come
// from one source file, and so lie together.
constexpr uint64_t kOneSourceFile = 2048;
constexpr uint64_t kOneSleeper = 64;

std::span<const Address> Innermost(std::span<const Address> pcs, size_t count) {
  return pcs.first(std::min(pcs.size(), count));
}

bool AreWithin(uint64_t distance, Address one, Address other) {
  return Raw(std::max(one, other)) - Raw(std::min(one, other)) < distance;
}

// The code in which a thread waits for a lock.
class LockedCode {
 public:
  LockedCode(const Subject& waiter, std::span<const Address> pcs)
      : target_(waiter.target), calls_(LockedCallsAmong(target_, pcs)) {
    if (pcs.empty()) return;
    sleeper_ = pcs.front();
    if (pcs.size() > 1 && target_.symbolizer().FunctionAt(sleeper_).ends_with("lock_wait_private"))
      taker_ = pcs[1];
  }

  // Inside libc's calls, any other wait is a callback's, such as an exit handler's.
  bool IsKnown() const {
    return taker_ || (calls_ != nullptr && calls_->kind == ResourceKind::kAllocatorLock);
  }
  const LockedCalls* calls() const { return calls_; }

  bool MayHaveLock(std::span<const Address> interrupted) const {
    // It was only waiting for the lock itself.
    if (interrupted.empty() || AreWithin(kOneSleeper, interrupted.front(), sleeper_)) return false;
    return std::ranges::any_of(Innermost(interrupted, kFramesInLockedCode), [&](Address pc) {
      return (calls_ != nullptr && LockedCallsAmong(target_, std::span(&pc, 1)) == calls_) ||
             (taker_ && AreWithin(kOneSourceFile, pc, *taker_));
    });
  }

  // Whether `pcs`, the waiter's own, go on through the program's code into the same calls. A hook
  // on the allocator does that.
  bool IsReentered(std::span<const Address> pcs) const {
    if (calls_ == nullptr || !taker_) return false;
    const auto outside = std::ranges::find_if(pcs, [&](Address pc) {
      const Module* module = target_.symbolizer().ModuleAt(pc);
      return module != nullptr && !target_.runtimes->IsFoundation(module->path);
    });
    return std::any_of(outside, pcs.end(), [&](Address pc) {
      return LockedCallsAmong(target_, std::span(&pc, 1)) == calls_ &&
             target_.symbolizer().FunctionAt(pc) != "exit";
    });
  }

 private:
  Target& target_;
  const LockedCalls* calls_;
  Address sleeper_{};
  std::optional<Address> taker_;  // Inside libc.
};

// An allocator has many locks, so a thread that waits for this very one fits best.
std::optional<ActorId> FindInterruptedHolder(CaptureBuilder& builder, HolderStacks& stacks,
                                             const Subject& waiter, const LockedCode& code) {
  const ResourceId lock = builder[waiter.actor].waits.front().resource;
  std::vector<ActorId> all;
  std::vector<ActorId> waiting;
  for (const Subject& other : builder.subjects()) {
    const Actor& actor = builder[other.actor];
    if (other.process != waiter.process || !actor.is_settled) continue;
    if (!code.MayHaveLock(InterruptedCode(stacks.Of(other)))) continue;
    all.push_back(other.actor);
    if (!actor.waits.empty() && actor.waits.front().resource == lock)
      waiting.push_back(other.actor);
  }
  const std::vector<ActorId>& best = waiting.empty() ? all : waiting;
  return best.size() == 1 ? std::optional(best.front()) : std::nullopt;
}

}  // namespace

const LockedCalls* LockedCallsAmong(Target& target, std::span<const Address> pcs) {
  for (const Address pc : Innermost(pcs, kFramesInLockedCode)) {
    const std::string& function = target.symbolizer().FunctionAt(pc);
    if (const LockedCalls* calls = target.runtimes->LockedCallsWith(function)) return calls;
  }
  return nullptr;
}

void AddInterruptedHolder(CaptureBuilder& builder, HolderStacks& stacks, const Subject& waiter) {
  const Actor& actor = builder[waiter.actor];
  if (!actor.is_settled || actor.waits.empty()) return;
  Resource& lock = builder[actor.waits.front().resource];
  const bool may_be_ownerless = lock.kind == ResourceKind::kFutex ||
                                lock.kind == ResourceKind::kSpinlock ||
                                lock.kind == ResourceKind::kMutex;
  if (!may_be_ownerless || !lock.holds.empty()) return;
  const LockedCode code(waiter, InnermostHandler(stacks.Of(waiter)));
  if (!code.IsKnown()) return;
  const std::optional<ActorId> holder = FindInterruptedHolder(builder, stacks, waiter, code);
  if (!holder && !code.IsReentered(stacks.Of(waiter).pcs)) return;
  lock.kind = code.calls() != nullptr ? code.calls()->kind : ResourceKind::kLibcLock;
  if (code.calls() != nullptr) lock.name = code.calls()->name;
  lock.need = Need::kAll;
  lock.holds = {{.actor = holder.value_or(waiter.actor),
                 .confidence = Confidence::kInferred,
                 .standing = holder ? std::optional(Standing::kInterrupted) : std::nullopt}};
}

}  // namespace waitgraph
