#include "libwaitgraph/diagnose/reporter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/util/stderr.h"

namespace waitgraph {

void Say(std::string_view text) { WriteToStderr(RenderNotice(text)); }

void SayIfFailed(const absl::Status& status) {
  if (!status.ok()) Say(std::string(status.message()));
}

void Reporter::Propose(const std::string& key, Report report) {
  ProposeWithoutHook(key, std::move(report));
  RunHookForErrors(key);
}

void Reporter::ProposeWithoutHook(const std::string& key, Report report) {
  const bool is_empty = report.snapshot.processes.size() == 0 &&
                        report.snapshot.blind_spots.empty() && !report.hierarchy;
  if (is_empty) return;
  // The cause of a stall may be among the threads that were taken for bystanders.
  const bool is_stall =
      std::ranges::count(report.findings, FindingKind::kStall, &Finding::kind) > 0;
  std::string bystanders =
      is_stall ? RenderChains(report, ForStream(options_.render, STDERR_FILENO)) : "";
  report_.Propose(key, std::move(report));
  has_changed_ = true;
  PrintNews(std::move(bystanders));
}

void Reporter::Keep(const std::string& key) {
  RunHookForErrors(key);
  report_.Keep(key);
}

// A bug is printed once, but each time that it strikes needs its own recovery.
void Reporter::RunHookForErrors(const std::string& key) {
  const Report* proposal = report_.Find(key);
  if (proposal == nullptr || options_.on_finding.empty()) return;
  for (const Finding& finding : proposal->findings) {
    if (finding.severity == Severity::kError &&
        !options_.triage.Suppresses(proposal->snapshot, finding))
      RunHook(key, proposal->snapshot, finding);
  }
}

void Reporter::RunHook(const std::string& key, const Snapshot& snapshot, const Finding& finding) {
  if (options_.on_finding.empty() || !hooked_.insert(key + NewsKeyOf(snapshot, finding)).second)
    return;
  hooked_keys_.insert(key);
  SayIfFailed(hook_.Start(snapshot, finding));
}

void Reporter::Withdraw(const std::string& key) {
  // It may well have been the user's recovery that freed the threads.
  if (hooked_keys_.contains(key)) return Keep(key);
  const std::optional<Report> withdrawn = report_.Withdraw(key);
  if (!withdrawn) return;
  for (const Finding& finding : withdrawn->findings) {
    if (options_.triage.Suppresses(withdrawn->snapshot, finding)) continue;
    Say(fmt::format("withdrawn, as the threads have gone on: {}", finding.summary));
    printed_.erase(NewsKeyOf(withdrawn->snapshot, finding));
  }
  has_changed_ = true;
}

void Reporter::Note(const BlindSpot& spot, bool printed) {
  const std::string text = DescribeBlindSpot(spot);
  if (printed_.contains(text)) return;
  report_.Note(spot);
  has_changed_ = true;
  printed_.insert(text);  // Only now, so that a caller that ran out of memory can try again.
  if (printed) Say("note: " + text);
}

void Reporter::PrintNews(std::string after_stall) {
  const RenderOptions style = ForStream(options_.render, STDERR_FILENO);
  const Report& merged = Merged();
  for (const Finding& finding : merged.findings) {
    if (!printed_.insert(NewsKeyOf(merged.snapshot, finding)).second) continue;
    WriteToStderr(RenderFinding(merged.snapshot, finding, style));
    if (finding.kind == FindingKind::kStall) WriteToStderr(std::exchange(after_stall, ""));
    if (finding.severity == Severity::kWarning) RunHook("", merged.snapshot, finding);
    has_had_finding_ = true;
  }
  for (const Finding& hint : merged.hints) {
    if (!printed_.insert(NewsKeyOf(merged.snapshot, hint)).second) continue;
    if (!style.hides_hints) WriteToStderr(RenderFinding(merged.snapshot, hint, style));
    if (options_.fail_on == FailOn::kHint) RunHook("", merged.snapshot, hint);
  }
  for (const Finding& cycle : merged.ruled_out) {
    if (!printed_.insert("ruled out " + IdentityOf(merged.snapshot, cycle)).second) continue;
    WriteToStderr(RenderRuledOut(merged.snapshot, cycle, style));
  }
  for (const std::string& note : DescribeBlindSpots(merged.snapshot)) {
    if (printed_.insert(note).second) Say("note: " + note);
  }
}

Report Reporter::Draft(Report addition) {
  options_.triage.Apply(addition);
  addition.suppressions.clear();
  Report draft = Merged();
  Append(draft, std::move(addition));
  draft.snapshot.blind_spots.push_back({BlindSpotKind::kUnfinished});
  return draft;
}

void Reporter::WriteDraftWith(Report addition) {
  if (outputs_.empty()) return;
  outputs_.WriteDraft(Draft(std::move(addition)), options_.render);
  has_changed_ = true;
}

void Reporter::SetUnfinished(bool is_unfinished) {
  has_changed_ |= std::exchange(is_unfinished_, is_unfinished) != is_unfinished;
}

void Reporter::Flush() {
  if (!std::exchange(has_changed_, false) || outputs_.empty()) return;
  const absl::Status status = is_unfinished_ ? outputs_.Write(Draft({}), options_.render)
                                             : outputs_.Write(Merged(), options_.render);
  if (!could_not_write_) SayIfFailed(status);
  could_not_write_ = !status.ok();
}

void Reporter::FlushFindings() {
  SayIfFailed(hook_.Reap());
  if (has_had_finding_) Flush();
}

void Reporter::Finish() {
  Flush();
  AwaitHooks();
  const Report& merged = Merged();
  for (const std::string& line : DescribeSuppressions(merged)) {
    if (printed_.insert(line).second) Say(line);
  }
  if (merged.findings.size() <= summed_up_) return;
  summed_up_ = merged.findings.size();
  Say(DescribeVerdict(merged));
}

}  // namespace waitgraph
