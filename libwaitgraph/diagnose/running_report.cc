#include "libwaitgraph/diagnose/running_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/exchanges.h"
#include "libwaitgraph/diagnose/pipeline.h"

namespace waitgraph {
namespace {

// Counts `repeat` towards `report` if that has every finding in it, so that a thousand tests with
// one warning do not keep a thousand snapshots.
bool CountAsRepeat(Report& report, const Report& repeat) {
  if (!repeat.ruled_out.empty() || HasExchanges(repeat.snapshot)) return false;
  std::vector<std::pair<Finding*, const Finding*>> counts;
  for (const auto list : {&Report::findings, &Report::hints}) {
    for (const Finding& finding : repeat.*list) {
      const std::string key = NewsKeyOf(repeat.snapshot, finding);
      const auto same = std::ranges::find_if(report.*list, [&](const Finding& known) {
        return known.fingerprint <= finding.fingerprint && NewsKeyOf(report.snapshot, known) == key;
      });
      if (same == (report.*list).end()) return false;
      counts.emplace_back(&*same, &finding);
    }
  }
  for (const auto& [known, again] : counts) CountTowards(*known, *again);
  std::ranges::copy(repeat.snapshot.blind_spots, std::back_inserter(report.snapshot.blind_spots));
  return !counts.empty();
}

}  // namespace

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
  AppendHierarchy(kept_, *report);
  if (!CountAsRepeat(kept_, *report)) Append(kept_, *std::move(report));
  Conclude(kept_);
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
  Report& merged = merged_.emplace(kept_);
  for (const auto& [key, report] : proposed_) Append(merged, report);
  AddFindingsInExchanges(merged);
  KeepLatestChains(merged);
  Conclude(merged);
  triage_.Apply(merged);
  return merged;
}

}  // namespace waitgraph
