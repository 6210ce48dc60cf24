// Decides when to look at the watched tree, and when what is stuck has stood long enough to report.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/monitor/database.h"
#include "libwaitgraph/monitor/reporter.h"
#include "libwaitgraph/monitor/watched_process.h"
#include "libwaitgraph/process/sampler.h"

namespace waitgraph {

using Clock = std::chrono::steady_clock;
using WatchedProcesses = std::map<pid_t, WatchedProcess>;

class HangWatch {
 public:
  HangWatch(const Options& options, Reporter& reporter, const WatchedProcesses& watched,
            Database& database, pid_t first_pid)
      : options_(options),
        reporter_(reporter),
        watched_(watched),
        database_(database),
        first_process_(first_pid) {}

  // The ledger suggests that something is stuck.
  void Alert();

  // A declared wait has lasted. That is common, so it brings the next look forward less.
  void Nudge() { next_look_ = std::min(next_look_, earliest_nudged_look_); }

  Clock::time_point next_look() const { return next_look_; }

  // Reports what has stood long enough. Returns the processes that cannot go on.
  std::vector<pid_t> Look();

  // Reports whatever stands, or else a stall. Returns every process in the tree.
  std::vector<pid_t> LookAtTimeout();

  // The run or a process is over, so suspicions stand or fall as they are. Call while its ledger
  // is still there.
  void CloseSuspicions(std::optional<pid_t> only_of = std::nullopt);

  // Whether the process was reported as running without the shim.
  bool IsKnownToLackShim(pid_t pid) const { return lacks_shim_.contains(pid); }

 private:
  using Targets = std::vector<std::shared_ptr<Target>>;

  struct Waiter {
    pid_t pid;
    ActorKind kind;
    pid_t tid;
    uint32_t serial;
    uint64_t token;
  };

  // A finding that the latest looks have shown.
  struct Standing {
    Clock::time_point due;
    std::vector<Waiter> waiters;  // Once it has been reported.
    bool is_refuted = false;      // Something outside the tree could end it when last checked.
    bool is_suspected = false;
    bool is_final = false;
    bool is_suppressed = false;
  };

  Targets SampleTree();
  void NoteBlindness(const Target& target);
  bool Advance(const Capture& capture, const Finding& finding, Standing& standing);
  bool ReportFinding(const std::string& key, const Targets& targets, bool is_final,
                     Standing& standing);
  bool StillStands(const Standing& standing) const;

  const Options& options_;
  Reporter& reporter_;
  const WatchedProcesses& watched_;
  Database& database_;
  ProcessHandle first_process_;
  Sampler sampler_;
  std::set<pid_t> tree_;
  std::map<pid_t, Clock::time_point> had_no_ledger_;
  std::set<pid_t> lacks_shim_;
  std::map<std::string, Standing> standing_;
  Clock::time_point next_look_ = Clock::now() + std::chrono::milliseconds(100);
  Clock::time_point earliest_look_;
  Clock::time_point earliest_nudged_look_;
  Database::Sessions sessions_;  // Of the current look.
  int urgent_looks_ = 0;
};

}  // namespace waitgraph
