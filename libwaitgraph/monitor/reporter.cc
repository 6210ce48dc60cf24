#include "libwaitgraph/monitor/reporter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/services.h"
#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

// A suspicion that turns out proven is news.
std::string PrintKey(const Snapshot& snapshot, const Finding& finding) {
  return fmt::format("{}|{}", NameOf(finding.confidence), IdentityOf(snapshot, finding));
}

// Counts `repeat` towards `report` if that has every finding in it, so that a thousand tests with
// one warning do not keep a thousand snapshots.
bool CountAsRepeat(Report& report, const Report& repeat) {
  if (!repeat.ruled_out.empty() || HasExchanges(repeat.snapshot)) return false;
  std::vector<std::pair<Finding*, const Finding*>> counts;
  for (const Finding& finding : repeat.findings) {
    const std::string key = PrintKey(repeat.snapshot, finding);
    const auto same = std::ranges::find_if(report.findings, [&](const Finding& known) {
      return PrintKey(report.snapshot, known) == key;
    });
    if (same == report.findings.end()) return false;
    counts.emplace_back(&*same, &finding);
  }
  for (const auto& [known, again] : counts) CountTowards(*known, *again);
  std::ranges::copy(repeat.snapshot.blind_spots, std::back_inserter(report.snapshot.blind_spots));
  return !counts.empty();
}

}  // namespace

void Reporter::Propose(const std::string& key, Report report) {
  const bool is_empty =
      report.snapshot.processes.size() == 0 && report.snapshot.blind_spots.empty();
  if (is_empty) return;
  for (Process& process : report.snapshot.processes.rows) {
    if (test_of_ && !report.findings.empty()) process.test = test_of_(process.pid);
  }
  Consolidate(report);
  const Report& proposal = proposed_[key] = std::move(report);
  has_changed_ = true;
  PrintNews();
  // A bug is printed once, but each time that it strikes needs its own recovery.
  for (const Finding& finding : proposal.findings) {
    if (finding.severity == Severity::kError &&
        !options_.triage.Suppresses(proposal.snapshot, finding))
      RunHook(key, proposal.snapshot, finding);
  }
}

void Reporter::RunHook(const std::string& key, const Snapshot& snapshot, const Finding& finding) {
  if (options_.on_finding.empty() || !hooked_.insert(key + PrintKey(snapshot, finding)).second)
    return;
  if (const absl::Status status = hook_.Start(snapshot, finding); !status.ok())
    Say(std::string(status.message()));
}

void Reporter::AwaitHooks() {
  if (const absl::Status status = hook_.Await(); !status.ok()) Say(std::string(status.message()));
}

void Reporter::Withdraw(const std::string& key) {
  // It may well have been the user's recovery that freed the threads.
  if (!options_.on_finding.empty()) return Keep(key);
  const auto entry = proposed_.extract(key);
  if (!entry) return;
  for (const Finding& finding : entry.mapped().findings) {
    if (options_.triage.Suppresses(entry.mapped().snapshot, finding)) continue;
    Say(fmt::format("withdrawn, as the threads have gone on: {}", finding.summary));
    printed_.erase(PrintKey(entry.mapped().snapshot, finding));
  }
  has_changed_ = true;
}

void Reporter::Keep(const std::string& key) {
  auto entry = proposed_.extract(key);
  if (!entry) return;
  if (!CountAsRepeat(kept_, entry.mapped())) Append(kept_, std::move(entry.mapped()));
  Consolidate(kept_);
}

void Reporter::Note(const std::string& text, bool printed) {
  if (!printed_.insert(text).second) return;
  kept_.snapshot.blind_spots.push_back(text);
  if (printed) Say("note: " + text);
  has_changed_ = true;
}

void Reporter::Say(std::string_view text) { WriteAll(STDERR_FILENO, RenderNotice(text)); }

Report Reporter::Merged() const {
  Report merged = Gathered();
  options_.triage.Apply(merged);
  return merged;
}

Report Reporter::Gathered() const {
  Report merged = kept_;
  for (const auto& [key, report] : proposed_) Append(merged, report);
  AddFindingsInExchanges(merged);
  Consolidate(merged);
  return merged;
}

void Reporter::PrintNews() {
  const RenderOptions style = ForStream(options_.render, STDERR_FILENO);
  const Report merged = Merged();
  for (const Finding& finding : merged.findings) {
    if (!printed_.insert(PrintKey(merged.snapshot, finding)).second) continue;
    WriteAll(STDERR_FILENO, RenderFinding(merged.snapshot, finding, style));
    if (finding.severity == Severity::kWarning) RunHook("", merged.snapshot, finding);
    has_had_finding_ = true;
  }
  for (const Finding& cycle : merged.ruled_out) {
    if (!printed_.insert("ruled out " + IdentityOf(merged.snapshot, cycle)).second) continue;
    WriteAll(STDERR_FILENO, RenderRuledOut(merged.snapshot, cycle, style));
  }
  for (const std::string& note : merged.snapshot.blind_spots) {
    if (printed_.insert(note).second) Say("note: " + note);
  }
}

void Reporter::Flush() {
  if (!std::exchange(has_changed_, false) || outputs_.empty()) return;
  const absl::Status status = outputs_.Write(Merged(), options_.render);
  if (!status.ok() && !could_not_write_) Say(std::string(status.message()));
  could_not_write_ = !status.ok();
}

void Reporter::FlushFindings() {
  if (const absl::Status status = hook_.Reap(); !status.ok()) Say(std::string(status.message()));
  if (has_had_finding_) Flush();
}

void Reporter::Finish() {
  Flush();
  AwaitHooks();
  const Report merged = Merged();
  for (const std::string& line : DescribeSuppressions(merged)) {
    if (printed_.insert(line).second) Say(line);
  }
  if (merged.findings.size() <= summed_up_) return;
  summed_up_ = merged.findings.size();
  Say(Verdict(merged));
}

bool Reporter::HasFailed() const {
  return std::ranges::any_of(Merged().findings, [&](const Finding& finding) {
    return CountsAsFailure(finding) &&
           (options_.fail_on == FailOn::kWarning ||
            (options_.fail_on == FailOn::kError && finding.severity == Severity::kError));
  });
}

}  // namespace waitgraph
