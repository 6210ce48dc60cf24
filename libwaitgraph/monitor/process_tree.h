// The processes that a monitor answers for: those that have sent a ledger, the first one, and their
// descendants.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

#include "libwaitgraph/capture/sampler.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/clock.h"
#include "libwaitgraph/monitor/watched_process.h"
#include "libwaitgraph/process/machine.h"

namespace waitgraph {

class ProcessTree {
 public:
  ProcessTree(Machine& machine, const Clock& clock, const WatchedProcesses& watched,
              pid_t first_pid, Reporter& reporter)
      : machine_(machine),
        clock_(clock),
        watched_(watched),
        first_pid_(first_pid),
        reporter_(reporter) {}

  // It has exited, so its pid may pass to a stranger.
  void ForgetFirst() { first_pid_.reset(); }

  // From now on only ledgers are read, since /proc would show other processes under these pids.
  void DistrustProc() { trusts_proc_ = false; }

  // Reads each process, and notes those that cannot be read or have gone unrecorded for too long.
  Targets Sample();

  // For the targets of the latest sample: see Sampler::SampleLoops.
  void SampleLoops(const Targets& targets, uint64_t min_ms, bool may_stop) {
    for (const auto& target : targets) sampler_.SampleLoops(*target, min_ms, may_stop);
  }

  // For a process that has died, or that /proc does not show.
  std::shared_ptr<Target> ReadLedgerAlone(const WatchedProcess& process) const;

  // Whether the last look at it showed a thread that its ledger does not know, or a recorded wait
  // that another process could end.
  bool WasOpenToInput(pid_t pid) const;

  // Null unless the process has sent a ledger.
  const WatchedProcess* Find(pid_t pid) const;

  // Whether the process was reported as running without the shim.
  bool IsKnownToLackShim(pid_t pid) const { return lacks_shim_.contains(pid); }

 private:
  // What a ledger cannot tell.
  struct LastSeen {
    uint64_t caught_signals = 0;
    bool is_open_to_input = false;
  };

  std::shared_ptr<Target> Read(pid_t pid, const WatchedProcess* watched);
  void NoteIfUnrecorded(const Target& target);

  Machine& machine_;
  const Clock& clock_;
  const WatchedProcesses& watched_;
  std::optional<pid_t> first_pid_;
  Reporter& reporter_;
  Sampler sampler_{machine_};
  std::set<pid_t> members_;  // At the last sample.
  std::map<pid_t, Instant> unrecorded_since_;
  std::set<pid_t> lacks_shim_;
  std::map<pid_t, LastSeen> last_seen_;
  bool trusts_proc_ = true;
};

}  // namespace waitgraph
