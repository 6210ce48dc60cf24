// Runs the user's --on-finding command.
#pragma once

#include <absl/status/status.h>
#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

class FindingHook {
 public:
  // An empty command does nothing. Others run in what is the working directory now.
  explicit FindingHook(std::string command);

  // Does not wait for it. Its stdout goes to stderr.
  absl::Status Start(const Snapshot& snapshot, const Finding& finding);

  // Returns an error if a command that has ended since the last call has failed.
  absl::Status Reap() { return ReapUntil({}); }

  // The same, after waiting a bounded time for all of them.
  absl::Status Await();

 private:
  absl::Status ReapUntil(std::chrono::steady_clock::time_point deadline);

  std::string command_;
  std::filesystem::path folder_;
  std::vector<pid_t> running_;
};

}  // namespace waitgraph
