#include "libwaitgraph/process/system_calls.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <string_view>

namespace waitgraph {
namespace {

enum class Timeout {
  kNone,
  kAlways,
  kLength,        // Always, and the argument points to it.
  kPointer,       // Unless the argument is null.
  kMilliseconds,  // Unless the argument is negative.
  kUnknown,
};

struct CallTraits {
  long number;
  std::string_view name;
  bool survives_stop = false;
  Timeout timeout = Timeout::kNone;
  size_t timeout_argument = 0;
};

constexpr CallTraits kCalls[] = {
    {SYS_futex, "futex", true, Timeout::kPointer, 3},
    {SYS_restart_syscall, "a resumed call", true, Timeout::kAlways},
    {SYS_nanosleep, "nanosleep", true, Timeout::kLength, 0},
    {SYS_clock_nanosleep, "nanosleep", true, Timeout::kLength, 2},
    {SYS_ppoll, "ppoll", true, Timeout::kPointer, 2},
    {SYS_pselect6, "select", true, Timeout::kPointer, 4},
    {SYS_rt_sigsuspend, "sigsuspend", true},
    {SYS_wait4, "waitpid", true},
    {SYS_waitid, "waitid", true},
    {SYS_flock, "flock", true},
    {SYS_fcntl, "fcntl", true},
    {SYS_epoll_pwait, "epoll_wait", false, Timeout::kMilliseconds, 3},
    {SYS_epoll_pwait2, "epoll_wait", false, Timeout::kPointer, 3},
    {SYS_rt_sigtimedwait, "sigwait", false, Timeout::kPointer, 2},
    {SYS_semop, "semop"},
    {SYS_semtimedop, "semop", false, Timeout::kPointer, 3},
    {SYS_read, "read"},
    {SYS_readv, "readv"},
    {SYS_recvfrom, "recv"},
    {SYS_recvmsg, "recvmsg"},
    {SYS_write, "write"},
    {SYS_writev, "writev"},
    {SYS_sendto, "send"},
    {SYS_sendmsg, "sendmsg"},
    {SYS_accept, "accept"},
    {SYS_accept4, "accept"},
    {SYS_openat, "open"},
    {SYS_msgrcv, "msgrcv"},
    {SYS_connect, "connect", false, Timeout::kUnknown},
    {SYS_fsync, "fsync", false, Timeout::kUnknown},
    {SYS_fdatasync, "fdatasync", false, Timeout::kUnknown},
    {SYS_clone, "clone", false, Timeout::kUnknown},
    {SYS_ioctl, "ioctl", false, Timeout::kUnknown},
#ifdef SYS_poll  // Newer architectures leave these out.
    {SYS_poll, "poll", true, Timeout::kMilliseconds, 2},
    {SYS_select, "select", true, Timeout::kPointer, 4},
    {SYS_pause, "pause", true},
    {SYS_epoll_wait, "epoll_wait", false, Timeout::kMilliseconds, 3},
    {SYS_vfork, "vfork", false, Timeout::kUnknown},
#endif
    {SYS_io_uring_enter, "io_uring_enter", false, Timeout::kUnknown},
};

CallTraits TraitsOfCall(long number) {
  const auto* found = std::ranges::find(kCalls, number, &CallTraits::number);
  return found != std::end(kCalls) ? *found : CallTraits{number, "", false, Timeout::kUnknown};
}

// Null if the call's timeout is relative.
std::optional<clockid_t> ClockOfDeadline(const SystemCall& call) {
  const auto flags = static_cast<int>(call.arguments[1]);
  if (call.number == SYS_clock_nanosleep && (flags & TIMER_ABSTIME) != 0)
    return static_cast<clockid_t>(call.arguments[0]);
  if (call.number != SYS_futex || (flags & FUTEX_CMD_MASK) == FUTEX_WAIT) return std::nullopt;
  const bool is_real =
      (flags & FUTEX_CLOCK_REALTIME) != 0 || (flags & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
  return is_real ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

std::chrono::microseconds AsMicroseconds(const timespec& time) {
  const std::chrono::seconds whole(std::clamp<int64_t>(time.tv_sec, 0, int64_t{1} << 40));
  return whole + std::chrono::microseconds(time.tv_nsec / 1000);
}

std::optional<Transfer> AsPollOfOne(const SystemCall& call, const Memory& memory) {
  if (call.arguments[1] != 1 || MayTimeOut(call)) return std::nullopt;
  const auto watched = memory.Read<pollfd>(Address{call.arguments[0]});
  const int events = watched ? watched->events & (POLLIN | POLLOUT) : 0;
  if (events != POLLIN && events != POLLOUT) return std::nullopt;
  return Transfer{watched->fd, events == POLLIN ? Direction::kIn : Direction::kOut};
}

}  // namespace

std::string SystemCallName(long number) {
  const std::string_view name = TraitsOfCall(number).name;
  return name.empty() ? fmt::format("system call {}", number) : std::string(name);
}

bool MayTimeOut(const SystemCall& call) {
  const CallTraits traits = TraitsOfCall(call.number);
  const uint64_t argument = call.arguments.at(traits.timeout_argument);
  if (traits.timeout == Timeout::kPointer) return argument != 0;
  if (traits.timeout == Timeout::kMilliseconds) return static_cast<int32_t>(argument) >= 0;
  return traits.timeout != Timeout::kNone;
}

std::chrono::microseconds MostTimeLeft(const SystemCall& call, const Memory& memory) {
  const CallTraits traits = TraitsOfCall(call.number);
  const uint64_t argument = call.arguments.at(traits.timeout_argument);
  if (traits.timeout == Timeout::kMilliseconds)
    return std::chrono::milliseconds(static_cast<int32_t>(argument));
  if (traits.timeout != Timeout::kPointer && traits.timeout != Timeout::kLength) return {};
  // The fraction of select's timeval reads as less than it is.
  const timespec time = memory.Read<timespec>(Address{argument}).value_or(timespec{});
  timespec now{};
  if (const std::optional<clockid_t> clock = ClockOfDeadline(call)) clock_gettime(*clock, &now);
  return AsMicroseconds(time) - AsMicroseconds(now);
}

std::optional<FutexWait> AsFutexWait(const SystemCall& call) {
  const auto operation = static_cast<int>(call.arguments[1]);
  const int command = operation & FUTEX_CMD_MASK;
  const bool inherits_priority = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
  if (call.number != SYS_futex ||
      (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && !inherits_priority)) {
    return std::nullopt;
  }
  return FutexWait{.word = Address{call.arguments[0]},
                   .expected = static_cast<uint32_t>(call.arguments[2]),
                   .is_private = (operation & FUTEX_PRIVATE_FLAG) != 0,
                   .has_timeout = call.arguments[3] != 0,
                   .inherits_priority = inherits_priority};
}

std::optional<Transfer> AsTransfer(const SystemCall& call, const Memory& memory) {
  const auto fd = static_cast<int>(call.arguments[0]);
  switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return Transfer{fd, Direction::kIn};
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
      return Transfer{fd, Direction::kOut};
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
      return AsPollOfOne(call, memory);
    default:
      return std::nullopt;
  }
}

std::optional<int> DescriptorOf(const SystemCall& call, const Memory& memory) {
  if (const std::optional<Transfer> transfer = AsTransfer(call, memory)) return transfer->fd;
  const std::string_view name = TraitsOfCall(call.number).name;
  const bool has_one = name == "accept" || name == "epoll_wait";
  return has_one ? std::optional(static_cast<int>(call.arguments[0])) : std::nullopt;
}

std::optional<FileLockRequest> AsFileLockRequest(const SystemCall& call, const Memory& memory) {
  const auto fd = static_cast<int>(call.arguments[0]);
  const auto operation = static_cast<int>(call.arguments[1]);
  if (call.number == SYS_flock) {
    return FileLockRequest{
        fd, FileLockFamily::kFlock, (operation & LOCK_SH) != 0, {{0, INT64_MAX}}};
  }
  if (call.number != SYS_fcntl || (operation != F_SETLKW && operation != F_OFD_SETLKW))
    return std::nullopt;
  FileLockRequest request{
      fd, operation == F_SETLKW ? FileLockFamily::kPosix : FileLockFamily::kOpenFile};
  const auto range = memory.Read<struct flock>(Address{call.arguments[2]});
  if (range && range->l_whence == SEEK_SET && range->l_start >= 0 && range->l_len >= 0 &&
      range->l_len <= INT64_MAX - range->l_start) {
    request.is_shared = range->l_type == F_RDLCK;
    request.first_and_last = {range->l_start,
                              range->l_len == 0 ? INT64_MAX : range->l_start + range->l_len - 1};
  }
  return request;
}

std::optional<ChildWait> AsChildWait(const SystemCall& call) {
  if (call.number != SYS_wait4 && call.number != SYS_waitid) return std::nullopt;
  auto child = static_cast<pid_t>(call.arguments[0]);
  if (call.number == SYS_waitid)
    child = call.arguments[0] == P_PID ? static_cast<pid_t>(call.arguments[1]) : 0;
  return child > 0 ? ChildWait{child} : ChildWait{};
}

bool MayBeFutexWait(const SystemCall& call) {
  return call.number == SYS_futex || call.number == SYS_restart_syscall;
}

bool SurvivesStop(const SystemCall& call, pid_t pid, const Memory& memory,
                  Descriptors& descriptors) {
  if (TraitsOfCall(call.number).survives_stop) return true;
  const std::optional<Transfer> transfer = AsTransfer(call, memory);
  if (!transfer || transfer->direction == Direction::kOut) return false;
  const std::string file = descriptors.NameOf({pid, transfer->fd}).value_or("");
  if (IsPipeName(file)) return true;
  const uint64_t flags = call.number == SYS_recvfrom  ? call.arguments[3]
                         : call.number == SYS_recvmsg ? call.arguments[2]
                                                      : 0;
  return IsSocketName(file) && (flags & MSG_WAITALL) == 0 &&
         descriptors.HasSocketTimeout({pid, transfer->fd}, Direction::kIn) == false;
}

}  // namespace waitgraph
