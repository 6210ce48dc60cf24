// Everything that depends on glibc's private layouts, for x86-64 and glibc 2.31 and later.
#pragma once

#include <sys/types.h>

#include <optional>

#include "libwaitgraph/model/address_space.h"

namespace waitgraph::glibc {

// The tid in a mutex's owner field, which is 0 if it is free. Null if these bytes are no mutex.
std::optional<pid_t> MutexOwner(const Memory& memory, Address mutex);

}  // namespace waitgraph::glibc
