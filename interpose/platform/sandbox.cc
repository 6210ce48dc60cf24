#include "interpose/platform/sandbox.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>

#include "interpose/platform/atomics.h"
#include "interpose/platform/filter_program.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

constexpr int64_t kReadWrite = PROT_READ | PROT_WRITE;
constexpr int64_t kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

// Arguments are given where filters are known to look at them.
constexpr CallShape kShapes[] = {
    // The dynamic loader makes these too.
    {SYS_read},
    {SYS_close},
    {.number = SYS_openat, .third = O_RDONLY | O_CLOEXEC},
    {.number = SYS_mmap, .third = kReadWrite, .fourth = kAnonymous},

    {.number = SYS_mmap, .third = kReadWrite, .fourth = kAnonymous | MAP_FIXED | MAP_NORESERVE},
    {.number = SYS_mmap, .third = kReadWrite, .fourth = MAP_SHARED},
    {.number = SYS_mremap, .second = 0, .fourth = MREMAP_MAYMOVE},
    {SYS_munmap},
    {SYS_madvise},
    {SYS_mincore},
    {.number = SYS_mprotect, .third = kReadWrite},
    {SYS_process_vm_readv},
    {SYS_memfd_create},
    {SYS_ftruncate},
    {.number = SYS_fcntl, .second = F_ADD_SEALS},
    {.number = SYS_prlimit64, .first = 0, .third = 0},
    {SYS_prlimit64, 0, RLIMIT_NOFILE},
    {SYS_shmat},
    {SYS_shmdt},
    {SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0},
    {SYS_connect},
    {.number = SYS_getsockopt, .second = SOL_SOCKET, .third = SO_PEERCRED},
    {SYS_sendmsg},
    {SYS_ppoll},
    {SYS_write},
    {SYS_fstat},
    {SYS_readlinkat},
    {SYS_getcwd},
    {SYS_getpid},
    {SYS_getppid},
    {SYS_geteuid},
    {SYS_gettid},
    {SYS_tgkill},
    {SYS_rt_sigprocmask},
    {SYS_sigaltstack},
    {SYS_prctl, PR_GET_NAME},
    {SYS_prctl, PR_SET_PTRACER},
    {.number = SYS_futex, .second = FUTEX_WAIT_PRIVATE},
    {.number = SYS_futex, .second = FUTEX_WAKE_PRIVATE},
    {.number = SYS_futex, .second = FUTEX_WAIT},
    {.number = SYS_futex, .second = FUTEX_WAKE},
    {SYS_sched_yield},
    {SYS_nanosleep},
    {SYS_clock_gettime},
    {SYS_execve},
};
constexpr size_t kLoaderShapes = 4;
constexpr CallSet kUnlistedCalls = CallSet{1} << 63;
static_assert(std::size(kShapes) < 63);

// The other side of the gate may have been stopped.
constexpr uint64_t kGatePatienceMs = 2000;

struct Gate {
  CallSet forbidden;
  int closures;  // For all threads.
  int passing;
  int32_t pid;
};

Gate gate;
thread_local bool is_installing_filter;

template <typename Predicate>
CallSet ShapesThat(Predicate matches) {
  CallSet calls = 0;
  for (size_t i = 0; i < std::size(kShapes); ++i) {
    if (matches(kShapes[i])) calls |= CallSet{1} << i;
  }
  return calls;
}

bool IsPermitted(long number, const uint64_t (&words)[6]) {
  const CallSet forbidden = ForbiddenCalls();
  if (forbidden == 0) return true;
  const auto fits = [](int64_t known, uint64_t word) {
    return known == kAnyArgument || AsWord(known) == word;
  };
  const CallSet shapes = ShapesThat([&](const CallShape& shape) {
    return shape.number == number && fits(shape.first, words[0]) && fits(shape.second, words[1]) &&
           fits(shape.third, words[2]) && fits(shape.fourth, words[3]);
  });
  return (shapes & ~forbidden) != 0;
}

// Either the thread that closes the gate sees this one passing, or this one sees the closure.
bool EnterGate() {
  for (uint64_t deadline = 0;;) {
    __atomic_fetch_add(&gate.passing, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&gate.closures, __ATOMIC_SEQ_CST) <= 0) return true;
    Add(gate.passing, -1);
    if (deadline == 0) deadline = CoarseNowMs() + kGatePatienceMs;
    while (Load(gate.closures) > 0) {
      if (CoarseNowMs() > deadline) return false;
    }
  }
}

}  // namespace

CallSet ForbiddenBy(std::span<const sock_filter> filter) {
  return kUnlistedCalls |
         ShapesThat([&](const CallShape& shape) { return !AlwaysAllows(filter, shape); });
}

CallSet ForbiddenInStrictMode() {
  return ~ShapesThat(
      [](const CallShape& shape) { return shape.number == SYS_read || shape.number == SYS_write; });
}

CallSet ForbiddenByUnknownFilter() { return ~CallSet{0} << kLoaderShapes; }

void Forbid(CallSet calls) { __atomic_fetch_or(&gate.forbidden, calls, __ATOMIC_SEQ_CST); }

CallSet ForbiddenCalls() { return Load(gate.forbidden); }

bool MayCall(long number) {
  const CallSet forbidden = ForbiddenCalls();
  if (forbidden == 0) return true;
  const CallSet shapes = ShapesThat([&](const CallShape& shape) { return shape.number == number; });
  return shapes != 0 && (shapes & forbidden) == 0;
}

bool MayMapPrivate() { return IsPermitted(SYS_mmap, {0, 0, kReadWrite, kAnonymous}); }

long CallThroughGate(long number, const uint64_t (&words)[6]) {
  if (is_installing_filter || !EnterGate()) return -EPERM;
  const long result = IsPermitted(number, words) ? EnterKernel(number, words) : -EPERM;
  Add(gate.passing, -1);
  return result;
}

GateClosure::GateClosure(bool for_all_threads) : for_all_threads_(for_all_threads) {
  is_installing_filter = true;
  OrderForSignals();
  if (!for_all_threads) return;
  const bool is_alone = __atomic_fetch_add(&gate.closures, 1, __ATOMIC_SEQ_CST) == 0;
  const uint64_t deadline = CoarseNowMs() + kGatePatienceMs / 2;
  while (__atomic_load_n(&gate.passing, __ATOMIC_SEQ_CST) > 0 && CoarseNowMs() < deadline) {
    if (is_alone && MayCall(SYS_sched_yield)) EnterKernel(SYS_sched_yield, {});
  }
}

GateClosure::~GateClosure() {
  if (for_all_threads_) Add(gate.closures, -1);
  OrderForSignals();
  is_installing_filter = false;
}

void ResetGate() {
  // Another thread of the parent was installing a filter, which this process may have got.
  if (gate.closures > 0) Forbid(~CallSet{0});
  gate.closures = gate.passing = 0;
  gate.pid = OwnTid();
}

int32_t OwnPid() {
  const long pid = Sys(SYS_getpid);
  return pid > 0 ? static_cast<int32_t>(pid) : gate.pid;
}

int32_t OwnTid() {
  if (const long tid = Sys(SYS_gettid); tid > 0) return static_cast<int32_t>(tid);
  // The kernel's name for a thread's clock is made of its tid, which libc knows.
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

}  // namespace waitgraph::shim
