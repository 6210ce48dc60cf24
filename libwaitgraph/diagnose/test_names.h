// Tells which test a process is part of. CTest does not say, so the commands of the process and of
// its ancestors are looked up among CTest's.
#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/diagnose/ctest_files.h"

namespace waitgraph {

// How a program was started.
struct Launch {
  pid_t pid = 0;
  pid_t parent = 0;
  std::vector<std::string> folder_and_command;
};

class TestNames {
 public:
  using LaunchOfLive = std::function<std::optional<Launch>(pid_t)>;

  explicit TestNames(LaunchOfLive launch_of_live) : launch_of_live_(std::move(launch_of_live)) {}

  // The process is about to exit or to exec, and its descendants may still be asked about.
  void Remember(Launch launch);

  // Empty if that cannot be told.
  std::string Of(pid_t pid);

 private:
  std::vector<Launch> Ancestry(pid_t pid) const;
  const std::vector<CTestTest>& TestsIn(const std::string& folder);
  std::string TestRunning(const Launch& launch, const std::string& folder);

  LaunchOfLive launch_of_live_;
  std::deque<Launch> past_;  // Newest first.
  std::map<std::string, std::vector<CTestTest>> tests_;
};

}  // namespace waitgraph
