// libc's syscall(): how futures, latches and atomic waits arrive, and libseccomp's filters.
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/core/bare_waits.h"
#include "interpose/core/monitor_verdict.h"
#include "interpose/core/stack_window.h"
#include "interpose/evidence/channels.h"
#include "interpose/platform/real.h"
#include "interpose/wrappers/seccomp.h"

WG_REAL(syscall);

namespace waitgraph::shim {

// Variadic and fixed integer arguments travel alike, and forwarding ones never passed is harmless.
WG_EXPORT long Syscall(long number, long word, long operation, long value, long timeout, long fifth,
                       long sixth) asm("syscall");
long Syscall(long number, long word, long operation, long value, long timeout, long fifth,
             long sixth) {
  if (number == SYS_exit_group) [[unlikely]]
    word = StatusAtExit(static_cast<int>(word));
  const auto forward = [=] {
    return real_syscall(number, word, operation, value, timeout, fifth, sixth);
  };
  if (number == SYS_seccomp || number == SYS_prctl) [[unlikely]]
    return WatchForFilter(number, word, operation, value, forward);
  if (number == SYS_mprotect && (value & PROT_READ) == 0) [[unlikely]]
    NarrowStackWindows(At<void>(AsWord(word)), AsWord(operation), ThisCaller().sp);
  if (number != SYS_futex) return forward();
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
    return Wake(value == 1 ? PointKind::kSignal : PointKind::kBroadcast, At<void>(AsWord(word)),
                ThisCaller(), forward);
  }
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return forward();
  const ledger::Object futex =
      ObjectAt(At<void>(AsWord(word)), ledger::Kind::kFutex, timeout != 0 ? ledger::kGivesUp : 0);
  const Ticket ticket = BeginFutexWait(futex.address, static_cast<uint32_t>(value));
  const long result = WaitForWake(futex, ThisCaller(), forward);
  if (result == 0 || errno == EAGAIN) EndFutexWait(futex.address, ticket);
  return result;
}

}  // namespace waitgraph::shim
