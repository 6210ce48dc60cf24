// Watches one process tree: takes in its ledgers, reports, and ends what is stuck.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/monitor/hang_watch.h"
#include "libwaitgraph/monitor/listener.h"
#include "libwaitgraph/monitor/publishing.h"
#include "libwaitgraph/monitor/reporter.h"
#include "libwaitgraph/monitor/test_names.h"

namespace waitgraph {

class Monitor {
 public:
  // `first_pid` is the root of the tree.
  Monitor(Options options, OutputFiles outputs, Listener listener, pid_t first_pid);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  // Waits a short while at most, or until `wake_fd` is readable, and does what is due.
  void Fact(int wake_fd = -1);

  // Completes the report, also for processes that are still running.
  void Finish();

  Reporter& reporter() { return reporter_; }
  std::vector<pid_t> WatchedPids() const;

  // Whether no watched process is left, and no forked child can still be about to register.
  bool IsIdle() const;

  // Whether a process that was sent SIGABRT may still need SIGKILL.
  bool IsEndingProcesses() const { return !aborted_.empty(); }

  bool HasEnded(pid_t pid) const { return ended_.contains(pid); }

  // Says so, unless the first process has sent a ledger or has been reported already.
  void NoteIfFirstLacksShim(const std::string& file);

 private:
  struct Aborted {
    ProcessHandle process;
    Clock::time_point kill_at;
  };

  void Wait(int wake_fd);
  void DrainLogs();
  void HandleCalls();
  void AddChunk(pid_t pid, const UniqueFd& fd);
  void ProposeHistory(WatchedProcess& process);
  void Retire(pid_t pid);
  void RetireExited();
  void End(const std::vector<pid_t>& pids, bool is_timeout);
  void KillSurvivors();

  Options options_;
  Reporter reporter_;
  Listener listener_;
  WatchedProcesses watched_;
  TestNames test_names_{watched_};
  Database database_;
  HangWatch hangs_;
  std::optional<Publishing> publishing_;
  ProcessHandle first_;
  bool has_first_ledger_ = false;
  bool has_busy_log_ = false;
  std::set<pid_t> ended_;
  std::vector<Aborted> aborted_;
  Clock::time_point next_glance_ = Clock::now();
  Clock::time_point forks_due_by_;
  Clock::time_point deadline_ = Clock::time_point::max();
};

}  // namespace waitgraph
