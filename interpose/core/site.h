// Captures where a wrapper was called from, cheaply enough for every lock.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/platform/arch.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

// Unoptimised code has frame pointers, and many frames between the user and the wrapper. Optimised
// code has neither, so the words at its stack pointer hold the return addresses that matter. The
// reader checks either against the unwind tables.
WG_INLINE void CaptureSite(const ThreadState& thread, const Caller& caller, ledger::Site& site) {
  site.pc = caller.pc;
  site.fp = caller.fp;
  const uint64_t span = thread.slot->stack_span;
  uint64_t room = span - (caller.sp - thread.slot->stack_low);
  if (room >= span) [[unlikely]] {
    // As on a fiber's stack, only the page that has the return address is sure to be there.
    room = kPageSize - sizeof(site.trail) - caller.sp % kPageSize;
    if (room >= kPageSize || caller.sp % kPageSize == 0) {
      site.sp_and_trail = caller.sp;
      return;
    }
  }
  const auto is_frame = [&](uint64_t fp) {
    return fp - caller.sp <= room && fp % kStackAlignment == 0;
  };
  if (!is_frame(caller.fp) || !is_frame(At<FrameRecord>(caller.fp)->fp)) [[likely]] {
    site.sp_and_trail = caller.sp | AsWord(ledger::Trail::kStackWords);
    __builtin_memcpy(site.trail, At<void>(caller.sp), sizeof(site.trail));
    return;
  }
  site.sp_and_trail = caller.sp | AsWord(ledger::Trail::kReturnAddresses);
  uint64_t fp = caller.fp;
  for (uint64_t& pc : site.trail) {
    if (!is_frame(fp)) {
      pc = 0;
      break;
    }
    pc = At<FrameRecord>(fp)->pc;
    fp = At<FrameRecord>(fp)->fp;
  }
}

inline ledger::Site SiteOf(const Recording& recording, const Caller& caller) {
  ledger::Site site{};
  CaptureSite(recording.thread(), caller, site);
  return site;
}

}  // namespace waitgraph::shim
