#include "libwaitgraph/diagnose/running_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/exchanges.h"
#include "libwaitgraph/diagnose/pipeline.h"

namespace waitgraph {

std::string NewsKeyOf(const Snapshot& snapshot, const Finding& finding) {
  return fmt::format("{}|{}|{}", NameOf(finding.severity), NameOf(finding.confidence),
                     IdentityOf(snapshot, finding));
}

const Report& RunningReport::Propose(const std::string& key, Report report) {
  merged_.reset();
  return proposed_[key] = std::move(report);
}

const Report* RunningReport::Find(const std::string& key) const {
  const auto entry = proposed_.find(key);
  return entry != proposed_.end() ? &entry->second : nullptr;
}

std::optional<Report> RunningReport::Withdraw(const std::string& key) {
  auto entry = proposed_.extract(key);
  if (!entry) return std::nullopt;
  merged_.reset();
  return std::move(entry.mapped());
}

void RunningReport::Keep(const std::string& key) {
  std::optional<Report> report = Withdraw(key);
  if (!report) return;
  const bool has_had_findings = !report->findings.empty() || !report->hints.empty();
  kept_hangs_.DropHazardsThatStruck(*report);
  if (has_had_findings && CountAsRepeat(*report)) return;
  kept_hangs_.AddHangsOf(*report);
  const size_t findings = kept_.findings.size(), hints = kept_.hints.size();
  Append(kept_, *std::move(report));
  IndexKept(findings, hints);
  is_kept_concluded_ = false;
}

// Only if every finding in it is known. So a thousand tests with one warning do not keep a thousand
// snapshots.
bool RunningReport::CountAsRepeat(const Report& repeat) {
  if (!repeat.ruled_out.empty() || HasExchanges(repeat.snapshot)) return false;
  std::vector<std::pair<Finding*, const Finding*>> counts;
  for (const auto list : {&Report::findings, &Report::hints}) {
    for (const Finding& finding : repeat.*list) {
      const auto same = kept_positions_.find(NewsKeyOf(repeat.snapshot, finding));
      if (same == kept_positions_.end()) return false;
      Finding& known = (kept_.*same->second.list)[same->second.index];
      if (known.fingerprint > finding.fingerprint) return false;
      counts.emplace_back(&known, &finding);
    }
  }
  for (const auto& [known, again] : counts) CountTowards(*known, *again);
  AppendHierarchy(kept_, repeat);
  std::vector<BlindSpot>& spots = kept_.snapshot.blind_spots;
  std::ranges::copy(repeat.snapshot.blind_spots, std::back_inserter(spots));
  is_kept_concluded_ &= repeat.snapshot.blind_spots.empty();
  return true;
}

void RunningReport::IndexKept(size_t first_finding, size_t first_hint) {
  for (const auto& [list, first] :
       {std::pair(&Report::findings, first_finding), std::pair(&Report::hints, first_hint)}) {
    for (size_t i = first; i < (kept_.*list).size(); ++i)
      kept_positions_[NewsKeyOf(kept_.snapshot, (kept_.*list)[i])] = {list, i};
  }
}

Report RunningReport::InContext(const Report& proposal) const {
  Report report = proposal;
  if (!report.hints.empty() || !std::ranges::all_of(report.findings, IsHang)) {
    HangFootprints proposed_hangs;
    for (const auto& [key, other] : proposed_) proposed_hangs.AddHangsOf(other);
    proposed_hangs.DropHazardsThatStruck(report);
  }
  kept_hangs_.DropHazardsThatStruck(report);
  triage_.Apply(report);
  return report;
}

void RunningReport::Note(BlindSpot spot) {
  merged_.reset();
  kept_.snapshot.blind_spots.push_back(std::move(spot));
}

void RunningReport::SetWatched(const WatchSummary& watched) {
  kept_.watched = watched;
  if (merged_) merged_->watched = watched;
}

const Report& RunningReport::Merged() {
  if (merged_) return *merged_;
  if (!is_kept_concluded_) {
    kept_positions_.clear();
    Conclude(kept_);
    IndexKept(0, 0);
    is_kept_concluded_ = true;
  }
  Report& merged = merged_.emplace(kept_);
  for (const auto& [key, report] : proposed_) Append(merged, report);
  AddFindingsInExchanges(merged);
  KeepLatestChains(merged);
  Conclude(merged);
  triage_.Apply(merged);
  return merged;
}

}  // namespace waitgraph
