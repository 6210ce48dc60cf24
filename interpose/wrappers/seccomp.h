// The two system calls that install a seccomp filter, however libc is asked to make them.
#pragma once

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "interpose/core/monitor_filters.h"
#include "interpose/platform/sandbox.h"
#include "interpose/platform/words.h"

namespace waitgraph::shim {

// `number` is SYS_prctl or SYS_seccomp, and `forward` makes the call.
template <typename Forward>
long WatchForFilter(long number, long first, long second, long third, Forward forward) {
  const bool is_prctl = number == SYS_prctl;
  const auto operation = static_cast<int>(first);
  const auto flags = static_cast<unsigned>(is_prctl ? 0 : second);
  const bool is_strict = is_prctl ? operation == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT
                                  : operation == SECCOMP_SET_MODE_STRICT && flags == 0;
  // libseccomp probes the kernel with no filter.
  const bool is_filter =
      third != 0 && (is_prctl ? operation == PR_SET_SECCOMP && second == SECCOMP_MODE_FILTER
                              : operation == SECCOMP_SET_MODE_FILTER);
  if (!is_strict && !is_filter) return forward();

  PrepareForFilter();
  const GateClosure closure((flags & SECCOMP_FILTER_FLAG_TSYNC) != 0);
  const long result = forward();
  if (result == 0 || (result > 0 && (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0)) {
    AdoptFilter(is_strict ? nullptr : At<const sock_fprog>(AsWord(third)));
  }
  return result;
}

}  // namespace waitgraph::shim
