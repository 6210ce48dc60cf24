// Captures where a wrapper was called from, cheaply enough for every lock.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/platform/arch.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

// Whether a trail's words end in the page that has the return address, which is sure to be there.
WG_INLINE bool IsTrailInOnePage(uint64_t sp) {
  return (sp - 1) % kPageSize < kPageSize - sizeof(ledger::Site::trail);
}

// Frames may be read up to `room` bytes above the caller's stack pointer.
WG_INLINE bool IsFrame(const Caller& caller, uint64_t room, uint64_t fp) {
  return fp - caller.sp <= room && fp % kStackAlignment == 0;
}

// `trail` is kStackWords, whose words must be readable, or one that has none.
WG_INLINE void CaptureWithoutFrames(const Caller& caller, ledger::Trail trail, ledger::Site& site) {
  site.pc = caller.pc;
  site.fp = caller.fp;
  site.sp_and_trail = caller.sp + AsWord(trail);
  if (trail == ledger::Trail::kStackWords)
    __builtin_memcpy(site.trail, At<void>(caller.sp), sizeof(site.trail));
}

// Unoptimised code has frame pointers, and many frames between the user and the wrapper. Optimised
// code has neither, so the words at its stack pointer hold the return addresses that matter. The
// reader checks either against the unwind tables.
WG_INLINE void CaptureSite(const ThreadState& thread, const Caller& caller, ledger::Site& site) {
  const uint64_t span = thread.slot->stack_span;
  uint64_t room = span - (caller.sp - thread.slot->stack_low);
  if (room >= span) [[unlikely]] {
    // As on a fiber's stack.
    if (!IsTrailInOnePage(caller.sp))
      return CaptureWithoutFrames(caller, ledger::Trail::kNone, site);
    room = kPageSize - sizeof(site.trail) - caller.sp % kPageSize;
  }
  if (!IsFrame(caller, room, caller.fp) || !IsFrame(caller, room, At<FrameRecord>(caller.fp)->fp))
    return CaptureWithoutFrames(caller, ledger::Trail::kStackWords, site);
  CaptureWithoutFrames(caller, ledger::Trail::kReturnAddresses, site);
  uint64_t fp = caller.fp;
#pragma GCC unroll 8
  for (size_t i = 0; i < ledger::kTrailWords; ++i) {
    if (!IsFrame(caller, room, fp)) {
      site.trail[i] = 0;
      break;
    }
    site.trail[i] = At<FrameRecord>(fp)->pc;
    fp = At<FrameRecord>(fp)->fp;
  }
}

inline ledger::Site SiteOf(const Recording& recording, const Caller& caller) {
  ledger::Site site{};
  CaptureSite(recording.thread(), caller, site);
  return site;
}

}  // namespace waitgraph::shim
