// Tells the features of each point at which the calling thread could be held up.
#pragma once

#include "interpose/abi/points.h"
#include "interpose/core/hooks.h"

namespace waitgraph::shim {

WG_INLINE void ReachPoint(PointKind kind, ledger::Pointer object, const Caller& caller) {
  if (IsWatched()) [[unlikely]]
    hooks::AtPoint({kind, object}, caller);
}

// The point that follows a real call, whose object may be gone by then.
class PointOnLeaving {
 public:
  WG_INLINE PointOnLeaving(PointKind kind, ledger::Pointer object, const Caller& caller)
      : kind_(kind), object_(object), caller_(caller) {}
  WG_INLINE ~PointOnLeaving() { ReachPoint(kind_, object_, caller_); }
  PointOnLeaving(const PointOnLeaving&) = delete;
  PointOnLeaving& operator=(const PointOnLeaving&) = delete;

 private:
  PointKind kind_;
  ledger::Pointer object_;
  const Caller& caller_;
};

}  // namespace waitgraph::shim
