// The way from processes to a report: capture, resolve, analyse, consolidate, word. Each method is
// one question, which chooses what to capture and which rules to run.
#pragma once

#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/report.h"

namespace waitgraph {

using Targets = std::vector<std::shared_ptr<Target>>;

// How long a wait must have lasted to count when there is no time to see whether it ends.
inline constexpr uint64_t kLastingMs = 100;

// What seems stuck, before anything slow has been done. It has no stacks, names or words, so it
// serves to decide and never to show.
struct Survey {
  Capture capture;
  std::vector<Finding> hangs;
};

// Cheap enough to repeat, since it looks at nothing outside the targets. So the other end of a pipe
// may be missing, and with it what would end a hang.
Survey SurveyHangs(Targets targets, const DatabaseSessions* sessions);

// The same, with what only stacks and variables show. That is too slow for every look.
Survey SurveyDeeply(Targets targets, const DatabaseSessions* sessions);

// Whether each thread has long waited for another thread of the process, with no timeout.
bool HasLongBeenFrozen(const std::shared_ptr<Target>& target);

// The first stage of Pipeline::Dump, for a caller that may yet choose to look again.
Capture CaptureForDump(Targets targets, const DatabaseSessions* sessions);

// The last two stages, which every new finding passes before it is printed, saved or hooked. Only
// those who join resolved snapshots, and so find more in them, call it themselves.
void Conclude(Report& report);

struct HistoryOptions {
  bool lists_ruled_out = false;
  bool draws_calls = false;  // The calls between executors are wanted even with no finding.
  size_t order_memory = 0;   // The budget in bytes, for the note that it has run out.
};

struct TimeoutReport {
  Report report;
  std::vector<std::string> still_standing;  // The reported occurrences that it leaves out.
};

class Pipeline {
 public:
  // Names the test that a process is part of.
  using TestOf = std::function<std::string(pid_t)>;

  explicit Pipeline(ResolveOptions resolve, TestOf test_of = nullptr)
      : resolve_(resolve), test_of_(std::move(test_of)) {}

  // Everything, for someone who suspects a hang.
  Report Dump(Capture capture) const;

  // The same, from only those waits that have lasted. Null if nothing is blocked.
  std::optional<Report> WhatStood(const Targets& targets) const;

  // What is stuck and not `reported` yet or, if nothing is stuck, a stall.
  TimeoutReport Timeout(Targets targets, const DatabaseSessions* sessions,
                        std::chrono::duration<double> limit,
                        const std::set<std::string>& reported) const;

  // What one process has done so far. With nothing to show, the report has only blind spots.
  Report History(const std::shared_ptr<Target>& target, OrderCollector& orders,
                 const HistoryOptions& options) const;

  // The stages that a Confirmation runs once for many hangs.
  Snapshot Resolved(Capture capture, bool may_stop) const;
  void NameTestsOfProcesses(Snapshot& snapshot) const;

 private:
  // `analyse` gets a report that has only its snapshot.
  Report Run(Capture capture, absl::FunctionRef<void(Report&)> analyse) const;

  ResolveOptions resolve_;
  TestOf test_of_;
};

}  // namespace waitgraph
