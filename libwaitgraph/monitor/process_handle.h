// A process by descriptor, so that a signal can never reach a later one with its pid.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "libwaitgraph/util/file.h"

namespace waitgraph {

class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t pid);

  pid_t pid() const { return pid_; }

  // Readable once the process has exited. Negative if it had before it was opened.
  int descriptor() const { return fd_.get(); }

  bool HasExited() const;
  std::optional<std::chrono::nanoseconds> CpuTime() const;
  void Signal(int signal) const;

 private:
  pid_t pid_;
  UniqueFd fd_;
};

}  // namespace waitgraph
