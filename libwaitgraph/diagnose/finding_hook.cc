#include "libwaitgraph/diagnose/finding_hook.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>

#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/child_exit.h"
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
      input ? Spawn({"/bin/sh", "-c", R"(cd "${0:-.}" && exec /bin/sh -c "$1")", folder_, command_},
                    {input.get(), STDERR_FILENO, STDERR_FILENO})
            : std::nullopt;
  if (!pid) {
    return absl::UnavailableError(
        fmt::format("cannot start the --on-finding command ({})", std::strerror(errno)));
  }
  running_.push_back(*pid);
  return absl::OkStatus();
}

absl::Status FindingHook::ReapUntil(std::chrono::steady_clock::time_point deadline) {
  absl::Status result;
  std::erase_if(running_, [&](pid_t pid) {
    const std::optional<int> status = AwaitChildExit(pid, deadline);
    if (status && *status != 0) {
      result = absl::UnavailableError(
          fmt::format("the --on-finding command failed with status {}",
                      WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status)));
    }
    return status.has_value();
  });
  return result;
}

absl::Status FindingHook::Await() {
  absl::Status result = ReapUntil(std::chrono::steady_clock::now() + std::chrono::seconds(10));
  if (std::exchange(running_, {}).empty()) return result;
  return absl::DeadlineExceededError(
      "the --on-finding command is still running after 10 s, and is left to itself");
}

}  // namespace waitgraph
