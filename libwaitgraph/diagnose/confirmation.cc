#include "libwaitgraph/diagnose/confirmation.h"

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/identity.h"
#include "libwaitgraph/diagnose/missing_names.h"
#include "libwaitgraph/model/extractor.h"

namespace waitgraph {
namespace {

// Past this many different bugs, bystanders would only fill the memory.
constexpr size_t kMaxWholeReports = 4;

Report FindingsAlone(const Report& whole) {
  Report report{.findings = whole.findings};
  Extractor<ProcessId, ActorId, ResourceId, StackId, ObjectId> extractor(whole.snapshot);
  for (Finding& finding : report.findings) extractor.KeepAllIn(finding);
  report.snapshot = extractor.Finish();
  return report;
}

}  // namespace

Confirmation::Confirmation(const Pipeline& pipeline, Targets targets,
                           const DatabaseSessions* sessions)
    : Confirmation(pipeline,
                   BuildCapture(std::move(targets), {.objects = true, .sessions = sessions})) {}

Confirmation::Confirmation(const Pipeline& pipeline, Capture capture)
    : pipeline_(pipeline), capture_(std::move(capture)), hangs_(FindHangs(capture_.snapshot)) {}

Confirmation::Hangs Confirmation::FindHangs(const Snapshot& snapshot) {
  Hangs hangs;
  for (const Finding& hang : FindStuck(snapshot)) {
    hangs[OccurrenceOf(snapshot, hang)].push_back(hang);
    if (hang.confidence != Confidence::kProven)
      hangs[OccurrenceIfProven(snapshot, hang)].push_back(hang);
  }
  return hangs;
}

const Finding* Confirmation::Find(const std::string& occurrence) const {
  const auto found = hangs_.find(occurrence);
  return found != hangs_.end() ? &found->second.front() : nullptr;
}

Confirmation Confirmation::Doubting(const std::string& occurrence) const {
  Capture doubted = capture_;
  for (const ActorId culprit : Find(occurrence)->culprits) {
    for (Wait& wait : doubted.snapshot.actors[culprit].waits)
      wait.confidence = Confidence::kInferred;
  }
  return {pipeline_, std::move(doubted)};
}

Report Confirmation::Explain(const std::string& occurrence, bool may_stop) {
  std::optional<Resolved>& resolved = resolved_[may_stop ? 1 : 0];
  if (!resolved) {
    Report report{pipeline_.Resolved(capture_, may_stop)};
    pipeline_.NameTestsOfProcesses(report.snapshot);
    Hangs hangs = FindHangs(report.snapshot);
    resolved = {std::move(report), std::move(hangs)};
  }
  Report& whole = resolved->report;
  const std::vector<Finding>& hangs = resolved->hangs[OccurrenceOf(snapshot(), *Find(occurrence))];
  whole.findings = hangs;
  Conclude(whole);
  const bool is_repeat =
      !whole.findings.empty() &&
      (resolved->explained_bugs.size() >= kMaxWholeReports ||
       !resolved->explained_bugs.insert(IdentityOf(whole.snapshot, whole.findings.front())).second);
  if (is_repeat) return FindingsAlone(whole);
  Report report = whole;
  report.chains = WaitChains(report.snapshot, hangs);
  NoteMissingDebugInfo(report);
  return report;
}

}  // namespace waitgraph
