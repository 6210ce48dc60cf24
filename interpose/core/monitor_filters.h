// Keeps track of the seccomp filters that went in below the monitor, across exec too. Those that
// the monitor has as well came from outside, and are not held against the shim.
#pragma once

#include <linux/filter.h>

#include <cstdint>

namespace waitgraph::shim {

// Before a program's first system call of the shim's.
void InheritFilters();

// For a process that has started the monitor itself.
void CountMonitorFilters(uint64_t count);

// Does what may be forbidden a moment later.
void PrepareForFilter();

// The kernel has just accepted it. Null stands for strict mode.
void AdoptFilter(const sock_fprog* filter);

// For an environment that the program may have copied before its filter went in.
void BequeathFilters(char* const* environment);

}  // namespace waitgraph::shim
