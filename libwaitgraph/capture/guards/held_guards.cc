#include "libwaitgraph/capture/guards/held_guards.h"

#include <algorithm>

#include "libwaitgraph/capture/guards/guard_life.h"

namespace waitgraph {
namespace {

class HeldGuardFinder {
 public:
  HeldGuardFinder(const LiveStack& stack, size_t inner_count, GuardCatalog& catalog)
      : frames_(stack.frames), inner_count_(inner_count), catalog_(catalog) {}

  HeldGuards Find() {
    for (size_t i = frames_.size(); i-- > inner_count_;) {
      for (const Variable& variable : frames_[i].variables) {
        if (!catalog_.GuardsIn(*variable.type).empty()) Add(i, variable);
      }
    }
    if (!held_.known.empty()) DoubtWhatAWaitReleased();
    return std::move(held_);
  }

 private:
  bool IsLibrary(size_t index) const {
    return catalog_.runtimes().IsLibraryFrame(*frames_[index].frame);
  }

  void Add(size_t index, const Variable& variable) {
    const GuardLife life(frames_[index], variable, catalog_);
    const Value value = variable.read();
    for (const GuardPart& part : catalog_.GuardsIn(*variable.type)) {
      if (!life.IsAlive(part, index > 0 ? &frames_[index - 1] : nullptr)) continue;
      GuardState state = catalog_.Read(value, part);
      if (state.owns == false) continue;
      if (state.locks.size() == 1 && !state.locks[0])
        state.locks[0] = life.LockAtConstruction(part);
      const bool may_not_own = (!state.owns && !life.MustOwn(part)) || life.MayHaveBeenMoved(part);
      for (const std::optional<LockExtent>& lock : state.locks) {
        if (!lock || !state.owns) held_.lacks_registers |= !frames_[index].has_all_registers;
        if (!lock) held_.unknown.push_back(variable.type->name());
        if (!lock || lock->start == Address{}) continue;
        held_.known.push_back({.lock = *lock,
                               .is_shared = state.is_shared,
                               .is_in_doubt = may_not_own ||
                                              life.MayHaveBeenUnlocked(lock->start) ||
                                              MayACalleeHaveUnlocked(index, lock->start),
                               .type = variable.type->name(),
                               .taken_at = StackFrom(life.TakenAt(), index)});
        frame_of_.push_back(index);
      }
    }
  }

  bool MayACalleeHaveUnlocked(size_t index, Address lock) const {
    for (size_t i = inner_count_; i < index; ++i) {
      if (!IsLibrary(i) && MayHaveUnlocked(frames_[i], lock, catalog_)) return true;
    }
    return false;
  }

  std::vector<Address> StackFrom(std::optional<Address> call, size_t index) const {
    if (!call) return {};
    std::vector<Address> pcs{*call};
    for (size_t i = index; i + 1 < frames_.size(); ++i) {
      if (!frames_[i].frame->is_inlined) pcs.push_back(frames_[i + 1].pc);
    }
    return pcs;
  }

  bool WaitsWithoutALock(const std::string& function) const {
    const LockFunction* row = catalog_.FunctionRow(function);
    return row != nullptr && row->role == LockFunction::Role::kWaitsWithout;
  }

  // The frame that has called a condition wait, which may itself be gone after a tail call.
  std::optional<size_t> FindConditionWaiter() const {
    for (size_t i = frames_.size(); i-- > std::max<size_t>(inner_count_, 1);) {
      if (WaitsWithoutALock(frames_[i - 1].frame->function) && i > inner_count_) return i;
      if (frames_[i].frame->module == frames_[i - 1].frame->module) continue;
      for (const CallInFrame& call : frames_[i].calls()) {
        if (call.is_current && WaitsWithoutALock(call.function)) return i;
      }
    }
    return std::nullopt;
  }

  // What the parameters of the wait, and the guards among them, point to.
  std::vector<Address> LocksPassedTo(const LiveFrame& wait) const {
    std::vector<Address> locks;
    for (const Variable& parameter : wait.variables) {
      if (!parameter.is_parameter) continue;
      const Value value = parameter.read().Pointee().value_or(parameter.read());
      const std::vector<GuardPart>& parts = catalog_.GuardsIn(value.type());
      for (const GuardPart& part : parts) {
        for (const std::optional<LockExtent>& lock : catalog_.Read(value, part).locks) {
          if (lock) locks.push_back(lock->start);
        }
      }
      const auto is_it = [&](const HeldGuard& guard) {
        return guard.lock.start == value.address();
      };
      // `this` is the condition variable, which may start where a lock around it does.
      if (parts.empty() && parameter.name != "this" && std::ranges::any_of(held_.known, is_it))
        locks.push_back(*value.address());
    }
    return locks;
  }

  // A guard does not know that a condition wait has given up its lock. If the wait does not show
  // which lock that is, one that is free now must be it. Otherwise it may be any.
  void DoubtWhatAWaitReleased() {
    const std::optional<size_t> waiter = FindConditionWaiter();
    if (!waiter) return;
    std::vector<Address> released = LocksPassedTo(frames_[*waiter - 1]);
    for (const HeldGuard& guard : held_.known) {
      if (released.empty() && !guard.is_in_doubt && guard.is_shared == false &&
          guard.lock.size <= sizeof(Address) &&
          catalog_.memory().Read<uint32_t>(guard.lock.start) == 0U) {
        released.push_back(guard.lock.start);
      }
    }
    for (size_t i = 0; i < held_.known.size(); ++i) {
      // A library that waits, as for the end of a thread, does so with a lock of its own.
      const bool may_be_it = !IsLibrary(*waiter) || IsLibrary(frame_of_[i]);
      held_.known[i].is_in_doubt |=
          released.empty() ? may_be_it
                           : std::ranges::count(released, held_.known[i].lock.start) > 0;
    }
  }

  const std::vector<LiveFrame>& frames_;
  size_t inner_count_;
  GuardCatalog& catalog_;
  HeldGuards held_;
  std::vector<size_t> frame_of_;  // For each that is known.
};

}  // namespace

HeldGuards FindHeldGuards(const LiveStack& stack, size_t inner_count, GuardCatalog& catalog) {
  return HeldGuardFinder(stack, inner_count, catalog).Find();
}

}  // namespace waitgraph
