// Captures where a wrapper was called from, cheaply enough for every lock.
#pragma once

#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/recorder/thread_state.h"

namespace waitgraph::shim {

// The program's registers at its call into a wrapper.
struct Caller {
  uint64_t pc;
  uint64_t sp;
  uint64_t fp;
};

// Use in the exported function itself, or in what is always inlined into it.
WG_INLINE Caller ThisCaller() {
  const auto* frame = static_cast<const uint64_t*>(__builtin_frame_address(0));
#if defined(__x86_64__)
  return {.pc = frame[1], .sp = AsWord(frame + 2), .fp = frame[0]};
#else
  return {.pc = AsWord(__builtin_return_address(0)),
          .sp = AsWord(__builtin_dwarf_cfa()),
          .fp = frame[0]};
#endif
}

// Calls `function` with the caller's registers as its last argument. They travel in registers, so
// that a fast path can leave by a jump and needs no room on its stack.
template <auto function, typename... Args>
__attribute__((noinline)) int CallWithCaller(uint64_t pc, uint64_t sp, uint64_t fp, Args... args) {
  return function(args..., Caller{pc, sp, fp});
}

template <auto function, typename... Args>
WG_INLINE int SlowPath(Args... args) {
  const Caller caller = ThisCaller();
  return CallWithCaller<function>(caller.pc, caller.sp, caller.fp, args...);
}

// Unoptimised code has frame pointers, and many frames between the user and the wrapper. Optimised
// code has neither, so the words at its stack pointer hold the return addresses that matter. The
// reader checks either against the unwind tables.
WG_INLINE void CaptureSite(const ThreadState& thread, const Caller& caller, ledger::Site& site) {
  site.pc = caller.pc;
  site.fp = caller.fp;
  const uint64_t room = thread.stack_span - (caller.sp - thread.stack_low);
  if (room > thread.stack_span) [[unlikely]] {
    site.sp_and_trail = caller.sp;
    return;
  }
  const auto is_frame = [&](uint64_t fp) { return fp - caller.sp <= room && fp % 16 == 0; };
  if (!is_frame(caller.fp) || !is_frame(*At<uint64_t>(caller.fp))) [[likely]] {
    site.sp_and_trail = caller.sp | AsWord(ledger::Trail::kStackWords);
    __builtin_memcpy(site.trail, At<void>(caller.sp), sizeof(site.trail));
    return;
  }
  site.sp_and_trail = caller.sp | AsWord(ledger::Trail::kReturnAddresses);
  uint64_t fp = caller.fp;
  for (uint64_t& step : site.trail) {
    if (!is_frame(fp)) {
      step = 0;
      break;
    }
    step = At<uint64_t>(fp)[1];
    fp = At<uint64_t>(fp)[0];
  }
}

inline ledger::Site SiteOf(const Caller& caller) {
  ledger::Site site{};
  CaptureSite(thread_state, caller, site);
  return site;
}

}  // namespace waitgraph::shim
