// Looks at the tree, follows each hang that it shows through its states, and reports it when due.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/diagnose/confirmation.h"
#include "libwaitgraph/diagnose/database.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/clock.h"
#include "libwaitgraph/monitor/deep_looks.h"
#include "libwaitgraph/monitor/departed_holders.h"
#include "libwaitgraph/monitor/hang.h"
#include "libwaitgraph/monitor/look_schedule.h"
#include "libwaitgraph/monitor/process_tree.h"
#include "libwaitgraph/monitor/standstill.h"
#include "libwaitgraph/monitor/waiters.h"

namespace waitgraph {

class HangWatch {
 public:
  HangWatch(Clock& clock, ProcessTree& tree, Database& database, const Pipeline& pipeline,
            const Triage& triage, Reporter& reporter, Duration grace)
      : clock_(clock),
        tree_(tree),
        database_(database),
        pipeline_(pipeline),
        triage_(triage),
        reporter_(reporter),
        grace_(grace),
        schedule_(clock),
        deep_looks_(clock) {}

  LookSchedule& schedule() { return schedule_; }
  Standstill& standstill() { return standstill_; }

  // Reports what has stood long enough. Returns the processes that have just been condemned.
  std::vector<pid_t> Look();

  // Reports whatever stands, or else a stall. Returns every process in the tree.
  std::vector<pid_t> LookAtTimeout(std::chrono::duration<double> limit);

  // The run or a process is over, so suspicions stand or fall as they are. Call while its ledger
  // is still there.
  void CloseSuspicions(std::optional<pid_t> only_of = std::nullopt);

  // For a process that is ending: reports the lock cycles in its ledger, unless a hang of its has
  // been reported before.
  void ReportFinalCycles(const std::shared_ptr<Target>& last_waits);
  void Forget(pid_t pid) {
    with_reported_hang_.erase(pid);
    std::erase(condemned_, pid);
  }

  // Whether any hang that has stood since then has been seen, and then reported or refuted.
  bool HasJudged(Instant since) const;

  // The names of the processes that were left for a relative to end.
  const std::set<std::string>& spared_idlers() const { return spared_idlers_; }

 private:
  struct Followed {
    Hang hang;
    Waiters waiters;  // Once it has been reported.
    bool is_proven = false;
    int missed_looks = 0;     // Since one showed it.
    bool was_paused = false;  // At the latest look that showed it.
  };
  using Hangs = std::map<std::string, Followed>;  // By occurrence.

  // Those of one look.
  struct Checks {
    const DatabaseSessions* sessions;
    Duration cpu_limit;
    std::map<Targets, Confirmation> confirmations;
  };

  // Returns what it cost, unless that is charged to the allowance for deep looks.
  Duration LookDeeperIfDue(const Targets& targets, const DatabaseSessions* sessions,
                           Survey& survey);
  Confirmation* ConfirmationOf(const Capture& capture, const Finding& finding, Checks& checks);
  std::optional<HangCheck> Check(const Capture& capture, const Finding& finding, const Hang& hang,
                                 Prospect prospect, Checks& checks);
  HangCheck JudgeAndReport(const Snapshot& snapshot, const Finding& finding, const Hang& hang,
                           Prospect prospect, Confirmation& confirmation);
  void Advance(Followed& followed, HangCheck check, const Capture& capture, const Finding& finding);
  void AnnounceGrace();
  void DropDissolved(const Hangs& unseen, const Capture& capture);
  void NoteGapsOfCheck(const Snapshot& snapshot);
  Targets SampleForLastTime();
  void NoteGaps(const Targets& targets);

  Clock& clock_;
  ProcessTree& tree_;
  Database& database_;
  const Pipeline& pipeline_;
  const Triage& triage_;
  Reporter& reporter_;
  Duration grace_;
  LookSchedule schedule_;
  DeepLooks deep_looks_;
  std::set<std::string> deep_hangs_;  // The occurrences that only a deep look shows.
  int deep_looks_to_come_ = 0;
  Standstill standstill_;
  Hangs hangs_;
  std::vector<pid_t> condemned_;        // And not yet handed over.
  std::set<pid_t> with_reported_hang_;  // Even one that was withdrawn.
  std::set<std::string> spared_idlers_;
  DepartedHolders departed_;
  std::set<BlindSpot> latest_gaps_;
  std::set<BlindSpot> gaps_of_checks_;
  bool has_announced_grace_ = false;
  Instant latest_look_;
  Instant look_before_;
};

}  // namespace waitgraph
