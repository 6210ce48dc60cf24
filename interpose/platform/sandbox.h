// The gate in front of the shim's system calls. Once the program has installed a seccomp filter,
// only the calls that it plainly allows reach the kernel. One thread's filter counts for all of
// them.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>

namespace waitgraph::shim {

// A bit for each way in which the shim makes a call, and one for all that have no bit of their own.
using CallSet = uint64_t;

CallSet ForbiddenBy(std::span<const sock_filter> filter);
CallSet ForbiddenInStrictMode();
// All but what the dynamic loader has just done under that filter.
CallSet ForbiddenByUnknownFilter();

void Forbid(CallSet calls);
CallSet ForbiddenCalls();
inline bool IsConfined() { return ForbiddenCalls() != 0; }

// Whether the gate lets this call through, in every way that the shim makes it.
bool MayCall(long number);
bool MayMapPrivate();

// Returns the result or the negated error number, which is EPERM for a call that was not made.
long CallThroughGate(long number, const uint64_t (&words)[6]);

// Holds calls back while a filter goes in, since until then it is not known to be readable.
class GateClosure {
 public:
  explicit GateClosure(bool for_all_threads);
  ~GateClosure();
  GateClosure(const GateClosure&) = delete;
  GateClosure& operator=(const GateClosure&) = delete;

 private:
  bool for_all_threads_;
};

// For a new process, while it has one thread.
void ResetGate();

// These ask libc, or remember, where the kernel may not be asked.
int32_t OwnPid();
int32_t OwnTid();

}  // namespace waitgraph::shim
