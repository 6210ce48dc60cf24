// Whether a guard that is in scope is also alive. Debug information gives a variable its whole
// block, so this goes by the calls that come before the current one in the source.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/capture/guards/guard_catalog.h"

namespace waitgraph {

class GuardLife {
 public:
  // `variable` is one of the frame's.
  GuardLife(const LiveFrame& frame, const Variable& variable, GuardCatalog& catalog);

  // It has been constructed, and is not being destroyed. `callee` is the next frame inwards.
  bool IsAlive(const GuardPart& part, const LiveFrame* callee) const;

  // For a flag that is optimised out: it was constructed holding, and nothing has changed that.
  bool MustOwn(const GuardPart& part) const;

  // For a pointer that is optimised out: what it was constructed with.
  std::optional<LockExtent> LockAtConstruction(const GuardPart& part) const;

  bool MayHaveBeenMoved(const GuardPart& part) const;

  // By hand, or by a variable that undoes a guard.
  bool MayHaveBeenUnlocked(Address lock) const;

  // Inside the call that took the lock.
  std::optional<Address> TakenAt() const;

 private:
  std::span<const CallInFrame> CallsSinceDeclaration() const;
  const CallInFrame* FindConstructor() const;
  std::optional<LockExtent> LockKeptForDestructor() const;
  bool IsBeingDestroyedAfter(std::string_view callee) const;

  const LiveFrame& frame_;
  const Variable& variable_;
  GuardCatalog& catalog_;
  std::vector<CallInFrame> calls_;
  size_t past_count_ = 0;  // Of the calls before the current one.
  const CallInFrame* current_ = nullptr;
  const CallInFrame* constructor_ = nullptr;
};

// The same question for a frame that the guard's own has called.
bool MayHaveUnlocked(const LiveFrame& frame, Address lock, GuardCatalog& catalog);

}  // namespace waitgraph
