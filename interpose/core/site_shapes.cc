#include "interpose/core/site_shapes.h"

#include <algorithm>

#include "interpose/core/modules.h"

namespace waitgraph::shim {

uint64_t site_shapes[kSiteShapeCells];

namespace {

bool IsReturnAddress(uint64_t word) { return IsCode(WithoutSignature(word)); }

}  // namespace

void LearnShape(const Recording& recording, const Caller& caller) {
  const ledger::Site site = SiteOf(recording, caller);
  if (site.trail_kind() == ledger::Trail::kNone) return;
  UpdateModules(recording);
  const uint64_t span = Load(recording.slot().stack_span);
  const uint64_t offset = caller.sp - recording.slot().stack_low;
  // Off the thread's own stack, a frame pointer could not be told from anything else.
  const bool may_have_frame_pointer = site.trail_kind() == ledger::Trail::kReturnAddresses ||
                                      offset >= span ||
                                      (IsFrame(caller, span - offset, caller.fp) &&
                                       IsReturnAddress(At<FrameRecord>(caller.fp)->pc));
  SiteShape shape = SiteShape::kFramePointer;
  if (!may_have_frame_pointer) {
    const bool is_large = IsCode(caller.pc) && std::ranges::none_of(site.trail, IsReturnAddress);
    shape = is_large ? SiteShape::kLargeFrame : SiteShape::kSmallFrame;
  }
  CompareAndSwap(site_shapes[caller.pc % kSiteShapeCells], 0, caller.pc ^ AsWord(shape));
}

void ForgetShapes() {
  for (uint64_t& cell : site_shapes) {
    if (Load(cell) != 0) Store(cell, 0);
  }
}

}  // namespace waitgraph::shim
