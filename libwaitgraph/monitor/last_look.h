// What stood when a signal from outside ended the run, as CI's own timeout does.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/clock.h"
#include "libwaitgraph/monitor/process_tree.h"

namespace waitgraph {

// Whether it is one by which people, and their tools, end a program.
bool IsEndingSignal(int signal);

std::string NameOfSignal(int signal);

// A process that handles the signal may have been waiting for just that, so it is left out.
class LastLook {
 public:
  LastLook(Clock& clock, ProcessTree& tree, const Pipeline& pipeline, Reporter& reporter)
      : clock_(clock), tree_(tree), pipeline_(pipeline), reporter_(reporter) {}

  // Looks at the tree before the signal is passed on. Prints nothing, since the program may take it
  // well, but leaves a draft in the files, since SIGKILL may be next.
  void LookBefore(int signal);

  // A signal to the whole group leaves no time for that, but a ledger still shows the waits in
  // which its process died. Call for each one that has died in some.
  void Remember(const ProcessHandle& process, std::shared_ptr<Target> last_waits);

  // The run has gone on without these, or has ended by itself. One that was killed while frozen may
  // have been an idle helper as well as hung, so it leaves a gap and no finding.
  void ForgetOld();
  void ForgetAll();

  // Prints those gaps, which may explain why the command has failed.
  void SayWhoWasKilled() const;

  // Whether the look before a signal, made just now, found a hang in that process.
  bool HasSeenHangIn(pid_t pid) const;

  // The first process has ended, by this signal or after handling it. 0 if that is not known.
  // Unless it `has_succeeded`, reports what those looks found, if they were made just now. Returns
  // whether anything stood.
  bool ReportWhatStood(int signal, bool has_succeeded);

 private:
  struct Dead {
    std::shared_ptr<Target> target;
    Instant since;
    std::optional<BlindSpot> gap;
  };

  bool HasFreshLook() const;
  std::vector<Report> Take(int signal);
  void ForgetUpTo(Instant limit);

  // Null if nothing is blocked.
  std::optional<Report> Examine(Targets targets, int signal);

  Clock& clock_;
  ProcessTree& tree_;
  const Pipeline& pipeline_;
  Reporter& reporter_;
  std::optional<Report> live_;
  std::optional<Instant> looked_at_;
  std::vector<Dead> dead_;
  std::set<BlindSpot> killed_;
};

}  // namespace waitgraph
