// Tells which test a watched process is part of. CTest does not say, so the commands of the process
// and of its ancestors are looked up in CTest's own files.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "libwaitgraph/monitor/watched_process.h"

namespace waitgraph {

class TestNames {
 public:
  explicit TestNames(const WatchedProcesses& watched) : watched_(watched) {}

  // The process is about to exit or to exec, and its descendants may still be asked about.
  void Remember(const WatchedProcess& process);

  // Empty if that cannot be told.
  std::string Of(pid_t pid);

 private:
  using Command = std::vector<std::string>;

  struct Launch {
    pid_t pid;
    pid_t parent;
    Command folder_and_command;
  };

  struct Test {
    std::string name;
    Command command;
  };

  static Launch LaunchOf(const WatchedProcess& process);
  static void ReadTestFile(const std::string& path, std::vector<Test>& tests, size_t& files_left);
  std::vector<Launch> Ancestry(pid_t pid) const;
  const std::vector<Test>& TestsIn(const std::string& folder);
  std::string TestRunning(const Launch& launch, const std::string& folder);

  const WatchedProcesses& watched_;
  std::deque<Launch> past_;  // Newest first.
  std::map<std::string, std::vector<Test>> tests_;
};

}  // namespace waitgraph
