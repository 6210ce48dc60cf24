#include "libwaitgraph/util/child_exit.h"

#include <sys/wait.h>

#include <thread>

namespace waitgraph {

// It polls, since waitpid has no timeout and a sandbox may forbid pidfds.
std::optional<int> AwaitChildExit(pid_t pid, std::chrono::steady_clock::time_point deadline) {
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

}  // namespace waitgraph
