// Watches one process tree: takes in its ledgers, gives each part its turn, and ends what is stuck.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/diagnose/test_names.h"
#include "libwaitgraph/monitor/ender.h"
#include "libwaitgraph/monitor/hang_watch.h"
#include "libwaitgraph/monitor/listener.h"
#include "libwaitgraph/monitor/options.h"
#include "libwaitgraph/monitor/publishing.h"

namespace waitgraph {

class Monitor {
 public:
  // `first_pid` is the root of the tree.
  Monitor(MonitorOptions options, OutputFiles outputs, Listener listener, pid_t first_pid);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  // Waits a short while at most, or until `wake_fd` is readable, and does what is due.
  void TakeTurn(int wake_fd = -1);

  // Completes the report, also for processes that are still running.
  void Finish();

  // Whether there is a finding that --fail-on counts.
  bool HasFailed();

  Reporter& reporter() { return reporter_; }
  const Ender& ender() const { return ender_; }
  std::vector<pid_t> WatchedPids() const;

  // Whether no watched process is left, and no forked child can still be about to register.
  bool IsIdle() const;

  // Says so, unless the first process has sent a ledger or has been reported already.
  void NoteIfFirstLacksShim(const std::string& file);

 private:
  struct LookRequest {
    Call call;
    Instant since;
  };

  void Wait(int wake_fd);
  void HandleCalls();
  std::vector<Call> TakeCalls();
  void AddFile(pid_t pid, ChunkFile file);
  void Glance();
  void DrainLogs();
  void LookIfDue();
  void AnswerLookRequests();
  void ProposeHistory(WatchedProcess& process);
  void Retire(pid_t pid);
  void RetireExited();
  void End(const std::vector<pid_t>& pids);

  MonitorOptions options_;
  SteadyClock clock_;
  Listener listener_;
  ProcessHandle first_;
  WatchedProcesses watched_;
  TestNames test_names_;
  Pipeline pipeline_;
  Reporter reporter_;
  Database database_;
  ProcessTree tree_;
  HangWatch hangs_;
  Ender ender_;
  std::optional<Publishing> publishing_;
  std::vector<LookRequest> look_requests_;
  bool has_first_ledger_ = false;
  bool has_busy_log_ = false;
  Instant next_glance_ = clock_.Now();
  Instant forks_due_by_;
  Instant deadline_ = Instant::max();
};

}  // namespace waitgraph
