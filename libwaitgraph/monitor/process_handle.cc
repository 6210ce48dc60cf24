#include "libwaitgraph/monitor/process_handle.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>

#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

std::optional<uint64_t> StartTimeOf(pid_t pid) {
  constexpr size_t kStartTimeField = 22;
  return IsProcOurs() ? StatField(pid, kStartTimeField) : std::nullopt;
}

// Null unless it is our child, which keeps its pid until we reap it.
std::optional<bool> HasChildExited(pid_t pid) {
  siginfo_t info{};
  if (waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0)
    return std::nullopt;
  return info.si_pid == pid;
}

// The main thread alone is a zombie while others run on.
bool IsZombie(pid_t pid) {
  const std::string status = StatusOf(pid);
  return FieldOf(status, "State").starts_with('Z') && FieldOf(status, "Threads") == "1";
}

// PIDFD_GET_INFO, which older headers lack.
std::optional<int> StatusOfReaped(int pidfd) {
  constexpr uint64_t kExitInfo = 8;
  struct {
    uint64_t mask = kExitInfo;
    std::array<uint32_t, 13> ids{};
    int32_t status = 0;
  } info;
  const bool is_known =
      ioctl(pidfd, _IOWR(0xFF, 11, decltype(info)), &info) == 0 && (info.mask & kExitInfo) != 0;
  return is_known ? std::optional(info.status) : std::nullopt;
}

}  // namespace

bool IsProcOurs() {
  // NSpid has an id for each namespace from that of /proc down to ours.
  static const bool is_ours = ReadLink("/proc/self") == std::to_string(getpid()) &&
                              Words(FieldOf(StatusOf(getpid()), "NSpid")).size() <= 1;
  return is_ours;
}

ProcessHandle::ProcessHandle(pid_t pid)
    : pid_(pid), fd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {
  if (fd_) return;
  start_time_ = StartTimeOf(pid);
  has_exited_ = HasExitedByPid();
}

bool ProcessHandle::HasExited() const {
  if (has_exited_) return true;
  pollfd exit{fd_.get(), POLLIN, 0};
  const int ready = fd_ ? poll(&exit, 1, 0) : -1;
  return has_exited_ = ready >= 0 ? ready > 0 : HasExitedByPid();
}

bool ProcessHandle::HasExitedByPid() const {
  if (const std::optional<bool> has_exited = HasChildExited(pid_)) return *has_exited;
  if (kill(pid_, 0) != 0 && errno == ESRCH) return true;
  const std::optional<uint64_t> start_time = StartTimeOf(pid_);
  return start_time && ((start_time_ && start_time != start_time_) || IsZombie(pid_));
}

std::optional<int> ProcessHandle::ExitStatus() const {
  constexpr size_t kExitCodeField = 52;  // 0 also for want of permission.
  const uint64_t of_zombie = IsProcOurs() ? StatField(pid_, kExitCodeField).value_or(0) : 0;
  if (const std::optional<int> status = StatusOfReaped(fd_.get())) return status;
  return of_zombie != 0 ? std::optional(static_cast<int>(of_zombie)) : std::nullopt;
}

std::optional<std::chrono::nanoseconds> ProcessHandle::CpuTime() const {
  return ThisMachine().CpuTimeOf(pid_);
}

std::optional<BlindSpot> ProcessHandle::Signal(int signal) const {
  if ((fd_ && syscall(SYS_pidfd_send_signal, fd_.get(), signal, nullptr, 0) == 0) || HasExited())
    return std::nullopt;
  const bool is_same_process =
      fd_ || HasChildExited(pid_).has_value() || (start_time_ && start_time_ == StartTimeOf(pid_));
  if (is_same_process && (kill(pid_, signal) == 0 || errno == ESRCH)) return std::nullopt;
  return BlindSpot{.kind = BlindSpotKind::kCannotEnd,
                   .pid = pid_,
                   .detail = is_same_process
                                 ? std::strerror(errno)
                                 : "without pidfd and /proc, its pid may be another's by now"};
}

}  // namespace waitgraph
