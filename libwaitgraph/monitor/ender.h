// Ends processes with the chosen signal, and with SIGKILL if they outlive that.
#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/clock.h"
#include "libwaitgraph/monitor/process_handle.h"

namespace waitgraph {

class Ender {
 public:
  Ender(const Clock& clock, Reporter& reporter, pid_t first_pid, bool aborts)
      : clock_(clock), reporter_(reporter), first_pid_(first_pid), aborts_(aborts) {}

  // Says so first.
  void End(std::vector<ProcessHandle> processes);

  // Call at intervals.
  void KillSurvivors();

  // Whether a process that was sent SIGABRT may still need SIGKILL.
  bool IsBusy() const { return !aborted_.empty(); }

  bool HasEnded(pid_t pid) const { return ended_.contains(pid); }

 private:
  struct Aborted {
    ProcessHandle process;
    Instant kill_at;
  };

  // Returns false, and leaves a gap, if the process runs on without the signal.
  bool Send(const ProcessHandle& process, int signal);

  const Clock& clock_;
  Reporter& reporter_;
  pid_t first_pid_;
  bool aborts_;
  std::set<pid_t> ended_;
  std::vector<Aborted> aborted_;
};

}  // namespace waitgraph
