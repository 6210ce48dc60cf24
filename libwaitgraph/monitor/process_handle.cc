#include "libwaitgraph/monitor/process_handle.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace waitgraph {

ProcessHandle::ProcessHandle(pid_t pid)
    : pid_(pid), fd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {}

bool ProcessHandle::HasExited() const {
  pollfd exit{fd_.get(), POLLIN, 0};
  return !fd_ || poll(&exit, 1, 0) > 0;
}

std::optional<std::chrono::nanoseconds> ProcessHandle::CpuTime() const {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &used) != 0)
    return std::nullopt;
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

void ProcessHandle::Signal(int signal) const {
  syscall(SYS_pidfd_send_signal, fd_.get(), signal, nullptr, 0);
}

}  // namespace waitgraph
