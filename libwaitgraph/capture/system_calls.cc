#include "libwaitgraph/capture/system_calls.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

enum class Timeout {
  kNone,
  kAlways,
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
    {SYS_nanosleep, "nanosleep", true, Timeout::kAlways},
    {SYS_clock_nanosleep, "nanosleep", true, Timeout::kAlways},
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
#if defined(__x86_64__)
    {SYS_poll, "poll", true, Timeout::kMilliseconds, 2},
    {SYS_select, "select", true, Timeout::kPointer, 4},
    {SYS_pause, "pause", true},
    {SYS_epoll_wait, "epoll_wait", false, Timeout::kMilliseconds, 3},
    {SYS_vfork, "vfork", false, Timeout::kUnknown},
#endif
    {SYS_io_uring_enter, "io_uring_enter", false, Timeout::kUnknown},
};

CallTraits TraitsOf(long number) {
  const auto* found = std::ranges::find(kCalls, number, &CallTraits::number);
  return found != std::end(kCalls) ? *found : CallTraits{number, "", false, Timeout::kUnknown};
}

bool MayTimeOut(const SystemCall& call) {
  const CallTraits traits = TraitsOf(call.number);
  const uint64_t argument = call.arguments.at(traits.timeout_argument);
  if (traits.timeout == Timeout::kPointer) return argument != 0;
  if (traits.timeout == Timeout::kMilliseconds) return static_cast<int32_t>(argument) >= 0;
  return traits.timeout != Timeout::kNone;
}

std::optional<Transfer> AsPollOfOne(const Target& target, const SystemCall& call) {
  if (call.arguments[1] != 1 || MayTimeOut(call) || target.memory == nullptr) return std::nullopt;
  const auto watched = target.memory->Read<pollfd>(Address{call.arguments[0]});
  const int events = watched ? watched->events & (POLLIN | POLLOUT) : 0;
  if (events != POLLIN && events != POLLOUT) return std::nullopt;
  return Transfer{watched->fd, events == POLLIN ? Direction::kIn : Direction::kOut};
}

Activity FutexActivity(Target& target, const FutexWait& futex) {
  if (futex.has_timeout) return Activity::kTimer;
  if (!target.is_live && !futex.inherits_priority && target.memory != nullptr) {
    // A core is one look, so only the word shows that the thread was just being woken.
    if (target.memory->Read<uint32_t>(futex.word).value_or(futex.expected) != futex.expected) {
      return Activity::kRunning;
    }
  }
  // Another process can wake a futex in shared memory.
  const Mapping* mapping = futex.is_private ? nullptr : target.MappingAt(futex.word);
  return mapping != nullptr && mapping->is_shared ? Activity::kInput : Activity::kBlocked;
}

}  // namespace

std::string SystemCallName(long number) {
  const std::string_view name = TraitsOf(number).name;
  return name.empty() ? fmt::format("system call {}", number) : std::string(name);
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

std::optional<Transfer> AsTransfer(const Target& target, const SystemCall& call) {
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
#if defined(__x86_64__)
    case SYS_poll:
#endif
    case SYS_ppoll:
      return AsPollOfOne(target, call);
    default:
      return std::nullopt;
  }
}

std::optional<bool> HasSocketTimeout(pid_t pid, const Transfer& transfer) {
  const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  const UniqueFd socket(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), transfer.fd, 0)));
  timeval timeout{};
  socklen_t size = sizeof(timeout);
  const int option = transfer.direction == Direction::kIn ? SO_RCVTIMEO : SO_SNDTIMEO;
  if (getsockopt(socket.get(), SOL_SOCKET, option, &timeout, &size) != 0) return std::nullopt;
  return timeout.tv_sec != 0 || timeout.tv_usec != 0;
}

Activity ActivityOf(Target& target, const ThreadState& thread) {
  if (thread.state == RunState::kExited) {
    const bool is_lost =
        thread.recorded && thread.recorded->state == ledger::SlotState::kLostInFork;
    return is_lost ? Activity::kLostInFork : Activity::kExited;
  }
  if (thread.state == RunState::kUninterruptible) return Activity::kUninterruptible;
  if (thread.state == RunState::kRunning) return Activity::kRunning;
  if (thread.has_woken && !thread.is_settled) return Activity::kPolling;
  if (thread.call) {
    if (const auto futex = AsFutexWait(*thread.call)) return FutexActivity(target, *futex);
    if (thread.state == RunState::kStopped) return Activity::kStopped;
    return MayTimeOut(*thread.call) ? Activity::kTimer : Activity::kInput;
  }
  if (const ledger::Wait* wait = RecordedWait(thread); wait != nullptr && wait->is_scope == 0) {
    return (wait->object.mode & ledger::kGivesUp) != 0 ? Activity::kTimer : Activity::kBlocked;
  }
  return thread.state == RunState::kStopped ? Activity::kStopped : Activity::kUnknown;
}

bool SurvivesStop(const Target& target, const SystemCall& call) {
  if (TraitsOf(call.number).survives_stop) return true;
  const std::optional<Transfer> transfer = AsTransfer(target, call);
  if (!transfer || transfer->direction == Direction::kOut) return false;
  const std::string file =
      ReadLink(fmt::format("{}/fd/{}", LiveTaskFolder(target.pid), transfer->fd)).value_or("");
  if (file.starts_with("pipe:")) return true;
  const uint64_t flags = call.number == SYS_recvfrom  ? call.arguments[3]
                         : call.number == SYS_recvmsg ? call.arguments[2]
                                                      : 0;
  return file.starts_with("socket:") && (flags & MSG_WAITALL) == 0 &&
         HasSocketTimeout(target.pid, *transfer) == false;
}

}  // namespace waitgraph
