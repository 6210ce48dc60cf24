// Gathers a run's findings into one report, prints each once, and keeps the output files current.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/monitor/finding_hook.h"
#include "libwaitgraph/monitor/options.h"
#include "libwaitgraph/report/output.h"

namespace waitgraph {

class Reporter {
 public:
  // `test_of` names the test that a process is part of.
  Reporter(const Options& options, OutputFiles outputs,
           std::function<std::string(pid_t)> test_of = nullptr)
      : options_(options),
        outputs_(std::move(outputs)),
        test_of_(std::move(test_of)),
        hook_(options.on_finding) {}

  // Findings that may yet be replaced under the same key, or withdrawn.
  void Propose(const std::string& key, Report report);
  void Withdraw(const std::string& key);

  // Makes what was proposed final.
  void Keep(const std::string& key);

  // A blind spot. One that is not `printed` is only in the output files.
  void Note(const std::string& text, bool printed = true);
  static void Say(std::string_view text);

  // Writes the files if anything has changed, or if they have not been written yet.
  void Flush();

  // The same, but not before there is a finding.
  void FlushFindings();

  // Flushes, and sums up if there were several findings.
  void Finish();

  // Gives the --on-finding commands time to end.
  void AwaitHooks();

  // With the suppressions and the baseline applied.
  Report Merged() const;
  // The same without them.
  Report Gathered() const;
  bool HasFailed() const;
  bool CouldNotWrite() const { return could_not_write_; }

 private:
  void RunHook(const std::string& key, const Snapshot& snapshot, const Finding& finding);
  void PrintNews();

  const Options& options_;
  OutputFiles outputs_;
  std::function<std::string(pid_t)> test_of_;
  FindingHook hook_;
  std::set<std::string> hooked_;
  Report kept_;
  std::map<std::string, Report> proposed_;
  std::set<std::string> printed_;
  size_t summed_up_ = 1;
  bool has_changed_ = true;
  bool has_had_finding_ = false;
  bool could_not_write_ = false;
};

}  // namespace waitgraph
