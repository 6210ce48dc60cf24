// Everything that depends on glibc's private layouts, for x86-64 and glibc 2.31 and later. None of
// it needs libc's debug symbols. Whatever fails a check has no owner.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "libwaitgraph/capture/system_calls.h"
#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/process/target.h"

namespace waitgraph::glibc {

// The tid in a mutex's owner field, which is 0 if it is free. Null if these bytes are no mutex.
std::optional<pid_t> MutexOwner(const Memory& memory, Address mutex);

// The tid of a pthread_t. Null if it is none, or if its thread has exited.
std::optional<pid_t> TidOf(const Memory& memory, Address handle);

// Where a condition variable with this futex starts, in old releases and in new ones.
std::vector<Address> PossibleCondvars(Address futex);

struct DecodedWait {
  ResourceKind kind = ResourceKind::kFutex;
  Address object{};
  pid_t owner = 0;  // In the process's own PID namespace. 0 if unknown.
  bool waits_to_read = false;
  bool is_process_shared = false;
};

// What a thread that sleeps on a futex is really waiting for. Needs the target's memory.
DecodedWait DecodeFutexWait(Target& target, const ThreadState& thread, const FutexWait& futex);

}  // namespace waitgraph::glibc
