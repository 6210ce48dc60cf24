// Tells the user of findings as they come: prints each once, runs the hook, and keeps the output
// files current.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "libwaitgraph/diagnose/finding_hook.h"
#include "libwaitgraph/diagnose/options.h"
#include "libwaitgraph/diagnose/running_report.h"
#include "libwaitgraph/report/output.h"

namespace waitgraph {

// Prints a line of our own on stderr.
void Say(std::string_view text);
void SayIfFailed(const absl::Status& status);

class Reporter {
 public:
  Reporter(const DiagnoseOptions& options, OutputFiles outputs)
      : options_(options),
        outputs_(std::move(outputs)),
        hook_(options.on_finding),
        report_(options.triage, options.hierarchy_files.empty()
                                    ? Report()
                                    : Report{.hierarchy = std::vector<ClassOrder>()}) {}

  // A concluded report, whose findings may yet be replaced under the same key, or withdrawn.
  void Propose(const std::string& key, Report report);
  void Withdraw(const std::string& key);

  // For a hang that may yet dissolve by itself. Its hook runs only if it is kept.
  void ProposeWithoutHook(const std::string& key, Report report);

  // Makes what was proposed final.
  void Keep(const std::string& key);

  // One that is not `printed` is only in the output files.
  void Note(const BlindSpot& spot, bool printed = true);

  // It is no reason to write the files again.
  void SetWatched(const WatchSummary& watched) { report_.SetWatched(watched); }

  // While it is, the files have a gap that says so, in case they are never written again.
  void SetUnfinished(bool is_unfinished);

  // Saves a concluded report along with the rest, until the next flush. Prints nothing.
  void WriteDraftWith(Report addition);

  // Writes the files if anything has changed, or if they have not been written yet.
  void Flush();

  // The same, but not before there is a finding, and less often if they are large.
  void FlushFindings();

  // Flushes, and sums up if there were several findings or one has struck again.
  void Finish();

  // Gives the --on-finding commands time to end.
  void AwaitHooks() { SayIfFailed(hook_.Await()); }

  // With the suppressions and the baseline applied. Valid until the next change.
  const Report& Merged() { return report_.Merged(); }
  bool CouldNotWrite() const { return could_not_write_; }

 private:
  using Strength = std::pair<Severity, bool>;  // And whether it is proven.

  struct Told {
    Strength strength;
    uint64_t count = 0;
  };

  void RunHookForErrors(const std::string& key);
  void RunHook(const std::string& key, const Snapshot& snapshot, const Finding& finding);
  bool TakeAsNews(const Snapshot& snapshot, const Finding& finding);
  void PrintFindings(const Report& report, std::string after_stall);
  void PrintAllNews(std::string after_stall);
  void PrintGrownCounts(const Report& report);
  Report Draft(Report addition);

  const DiagnoseOptions& options_;
  OutputFiles outputs_;
  FindingHook hook_;
  RunningReport report_;
  std::set<std::string> hooked_;  // A key and a finding each.
  std::set<std::string> hooked_keys_;
  std::map<std::string, Told> told_findings_;  // By identity.
  std::set<BlindSpot> told_gaps_;
  std::set<std::string> printed_;  // Other lines.
  std::chrono::steady_clock::time_point next_flush_;
  size_t summed_up_ = 1;
  bool has_changed_ = true;
  bool is_unfinished_ = false;
  bool has_had_finding_ = false;
  bool could_not_write_ = false;
};

}  // namespace waitgraph
