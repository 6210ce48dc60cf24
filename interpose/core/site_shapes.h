// What has been learnt about each place that takes locks. A function's frame is the same at every
// call, so the fast path need not work out again which trail a site there has, or whether any.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/site.h"

namespace waitgraph::shim {

// A cell is 0, or its place's pc XOR its shape. The first place to come keeps it.
enum class SiteShape : int64_t {
  kLargeFrame = 0,
  kSmallFrame = -1,
  kFramePointer = INT64_MIN,
};

inline constexpr size_t kSiteShapeCells = 2048;
extern WG_HIDDEN uint64_t site_shapes[kSiteShapeCells];

// None of the above if it is not known.
WG_INLINE SiteShape ShapeAt(uint64_t pc) {
  return static_cast<SiteShape>(site_shapes[pc % kSiteShapeCells] ^ pc);
}

WG_INLINE bool CanLearnShapeAt(uint64_t pc) { return site_shapes[pc % kSiteShapeCells] == 0; }

void LearnShape(const Recording& recording, const Caller& caller);

// Other code may come to be at the same addresses.
void ForgetShapes();

// The same as CaptureSite, so that a place's locks have one sort of trail on every path.
WG_INLINE void CaptureLockSite(const ThreadState& thread, const Caller& caller,
                               ledger::Site& site) {
  const SiteShape shape = ShapeAt(caller.pc);
  if (shape == SiteShape::kLargeFrame)
    return CaptureWithoutFrames(caller, ledger::Trail::kLargeFrame, site);
  if (shape == SiteShape::kSmallFrame && IsTrailInOnePage(caller.sp))
    return CaptureWithoutFrames(caller, ledger::Trail::kStackWords, site);
  CaptureSite(thread, caller, site);
}

}  // namespace waitgraph::shim
