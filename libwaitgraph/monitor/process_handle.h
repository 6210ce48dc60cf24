// One process, and never a later one with its pid: by its pidfd or, without one, by its start time.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {

// Whether /proc is there, and means by each pid the process that our system calls mean by it.
bool IsProcOurs();

class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t pid);

  pid_t pid() const { return pid_; }

  // Readable once the process has exited. Negative if there is none, and only HasExited can tell.
  int descriptor() const { return fd_.get(); }

  bool HasExited() const;

  // The wait status with which it has exited. Before Linux 6.15, only a zombie shows it.
  std::optional<int> ExitStatus() const;

  std::optional<std::chrono::nanoseconds> CpuTime() const;

  // Returns a gap if it runs on without having got the signal.
  std::optional<BlindSpot> Signal(int signal) const;

 private:
  bool HasExitedByPid() const;

  pid_t pid_;
  UniqueFd fd_;
  std::optional<uint64_t> start_time_;
  mutable bool has_exited_ = false;
};

}  // namespace waitgraph
