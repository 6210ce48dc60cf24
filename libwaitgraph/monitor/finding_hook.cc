#include "libwaitgraph/monitor/finding_hook.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/spawn.h"

namespace waitgraph {

FindingHook::FindingHook(std::string command) : command_(std::move(command)) {
  std::error_code ignored;
  folder_ = std::filesystem::current_path(ignored);
}

absl::Status FindingHook::Start(const Snapshot& snapshot, const Finding& finding) {
  if (command_.empty()) return absl::OkStatus();
  const UniqueFd input = MemoryFile(RenderFindingJson(snapshot, finding));
  const std::optional<pid_t> pid =
      input
          ? Spawn({"/bin/sh", "-c", command_}, {input.get(), STDERR_FILENO, STDERR_FILENO, folder_})
          : std::nullopt;
  if (!pid) {
    return absl::UnavailableError(
        fmt::format("cannot start the --on-finding command ({})", std::strerror(errno)));
  }
  running_.push_back(*pid);
  return absl::OkStatus();
}

absl::Status FindingHook::Reap() {
  absl::Status result;
  std::erase_if(running_, [&](pid_t pid) {
    int status = 0;
    if (waitpid(pid, &status, WNOHANG) == 0) return false;
    if (status != 0) {
      result = absl::UnavailableError(
          fmt::format("the --on-finding command failed with status {}",
                      WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
    }
    return true;
  });
  return result;
}

absl::Status FindingHook::Await() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  absl::Status result = Reap();
  while (!running_.empty() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    result.Update(Reap());
  }
  if (std::exchange(running_, {}).empty()) return result;
  return absl::DeadlineExceededError(
      "the --on-finding command is still running after 10 s, and is left to itself");
}

}  // namespace waitgraph
