#include "libwaitgraph/diagnose/reporter.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/exchanges.h"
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
  const Report& proposal = report_.Propose(key, std::move(report));
  has_changed_ = true;
  // Merging all that there is, for each of a thousand findings, would take quadratic time.
  const bool has_new_gap = std::ranges::any_of(
      proposal.snapshot.blind_spots, [&](const BlindSpot& it) { return !told_gaps_.contains(it); });
  if (has_new_gap || HasExchanges(proposal.snapshot)) return PrintAllNews(std::move(bystanders));
  PrintFindings(report_.InContext(proposal), std::move(bystanders));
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
    told_findings_.erase(IdentityOf(withdrawn->snapshot, finding));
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

// A suspicion that turns out proven is news, and so is a hint that becomes a warning.
bool Reporter::TakeAsNews(const Snapshot& snapshot, const Finding& finding) {
  const Strength strength(finding.severity, finding.confidence == Confidence::kProven);
  const auto [told, is_new] = told_findings_.try_emplace(IdentityOf(snapshot, finding));
  if (!is_new && strength <= told->second.strength) return false;
  told->second = {strength, finding.count};
  return true;
}

void Reporter::PrintFindings(const Report& report, std::string after_stall) {
  const RenderOptions style = ForStream(options_.render, STDERR_FILENO);
  for (const Finding& finding : report.findings) {
    if (!TakeAsNews(report.snapshot, finding)) continue;
    WriteToStderr(RenderFinding(report.snapshot, finding, style));
    if (finding.kind == FindingKind::kStall) WriteToStderr(std::exchange(after_stall, ""));
    if (finding.severity == Severity::kWarning) RunHook("", report.snapshot, finding);
    has_had_finding_ = true;
  }
  for (const Finding& hint : report.hints) {
    if (!TakeAsNews(report.snapshot, hint)) continue;
    if (!style.hides_hints) WriteToStderr(RenderFinding(report.snapshot, hint, style));
    if (options_.fail_on == FailOn::kHint) RunHook("", report.snapshot, hint);
  }
  for (const Finding& cycle : report.ruled_out) {
    if (!printed_.insert("ruled out " + IdentityOf(report.snapshot, cycle)).second) continue;
    WriteToStderr(RenderRuledOut(report.snapshot, cycle, style));
  }
}

void Reporter::PrintAllNews(std::string after_stall) {
  const Report& merged = Merged();
  PrintFindings(merged, std::move(after_stall));
  for (const std::string& note : DescribeBlindSpots(merged.snapshot)) {
    if (printed_.insert(note).second) Say("note: " + note);
  }
  told_gaps_.insert(merged.snapshot.blind_spots.begin(), merged.snapshot.blind_spots.end());
}

// A bug is printed when it first strikes, so a thousand stuck threads would read as one.
void Reporter::PrintGrownCounts(const Report& report) {
  for (const Finding& finding : report.findings) {
    uint64_t& told = told_findings_[IdentityOf(report.snapshot, finding)].count;
    if (std::exchange(told, finding.count) < finding.count) Say("in all: " + Headline(finding));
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
  constexpr int kShare = 10;  // Writing takes one part in this many of the time.
  const auto start = std::chrono::steady_clock::now();
  if (!has_had_finding_ || start < next_flush_) return;
  Flush();
  next_flush_ = start + kShare * (std::chrono::steady_clock::now() - start);
}

void Reporter::Finish() {
  PrintFindings(Merged(), "");
  Flush();
  AwaitHooks();
  const Report& merged = Merged();
  PrintGrownCounts(merged);
  for (const std::string& line : DescribeSuppressions(merged)) {
    if (printed_.insert(line).second) Say(line);
  }
  if (merged.findings.size() <= summed_up_) return;
  summed_up_ = merged.findings.size();
  Say(DescribeVerdict(merged));
}

}  // namespace waitgraph
