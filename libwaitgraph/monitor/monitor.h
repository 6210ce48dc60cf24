// Watches one process tree: takes in its ledgers, gives each part its turn, and ends what is stuck.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/diagnose/test_names.h"
#include "libwaitgraph/monitor/ender.h"
#include "libwaitgraph/monitor/hang_watch.h"
#include "libwaitgraph/monitor/histories.h"
#include "libwaitgraph/monitor/last_look.h"
#include "libwaitgraph/monitor/listener.h"
#include "libwaitgraph/monitor/options.h"
#include "libwaitgraph/monitor/publishing.h"
#include "libwaitgraph/monitor/safeguard.h"
#include "libwaitgraph/monitor/steering/director.h"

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

  // The status that the report calls for, or 0 if the program's own stands. Says why it is 125.
  uint8_t FailureStatus();

  // Call before passing on a signal that may end the program.
  void LookBeforeSignal(int signal);

  // The first process has ended, by this signal or after handling it. 0 if that is not known.
  // Unless it `has_succeeded`, that leaves a gap and whatever stood at the time.
  void NoteCutShort(int signal, bool has_succeeded);

  // The command has failed, so what was killed on its way may have been hung rather than idle.
  void NoteFailure();

  // Gives the processes that end along with the first one the time to do so.
  void AwaitStragglers();

  bool IsPastTimeout() const {
    return options_.timeout && clock_.Now() - start_ >= *options_.timeout;
  }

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

  void Attempt(absl::FunctionRef<void()> step) { safeguard_.Attempt(step); }

  void DoWhatIsDue();
  void Wait(int wake_fd);
  void HandleCalls();
  std::vector<Call> TakeCalls();
  void AddFile(pid_t pid, ChunkFile file);
  void ReportLastWaits(const WatchedProcess& process);
  void Glance();
  void LookIfDue();
  void TimeOut(std::chrono::duration<double> limit, const char* option);
  void NoteIfFirstVanished();
  void AnswerLookRequests();
  void Retire(pid_t pid);
  void RetireExited();
  void JudgeReplay();
  void TellWhatWasWatched();
  void End(const std::vector<pid_t>& pids);

  MonitorOptions options_;
  SteadyClock clock_;
  Listener listener_;
  ProcessHandle first_;
  WatchedProcesses watched_;
  TestNames test_names_;
  Pipeline pipeline_;
  Reporter reporter_;
  Safeguard safeguard_{clock_, reporter_};
  Histories histories_{options_, pipeline_, reporter_};
  Database database_;
  ProcessTree tree_;
  HangWatch hangs_;
  LastLook last_look_{clock_, tree_, pipeline_, reporter_};
  Ender ender_;
  std::optional<Publishing> publishing_;
  std::optional<Director> director_;
  std::optional<bool> has_missed_point_;  // Once a replay has been judged.
  std::vector<LookRequest> look_requests_;
  WatchSummary seen_;
  bool has_first_ledger_ = false;
  bool has_command_failed_ = false;
  bool is_first_accounted_for_ = false;  // Under a preload: how it ended.
  Instant start_ = clock_.Now();
  Instant next_glance_ = clock_.Now();
  Instant forks_due_by_;
  Instant deadline_ = Instant::max();
};

}  // namespace waitgraph
