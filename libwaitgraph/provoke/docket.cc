#include "libwaitgraph/provoke/docket.h"

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/struck.h"

namespace waitgraph {

std::vector<Plan> Docket::Enter(const Report& report, const Profile& profile,
                                const Recipe& recipe) {
  // Each prediction has its best plan tried before any has its second.
  std::multimap<size_t, Plan> by_turn;
  const size_t known = entries_.size();
  for (const auto* findings : {&report.findings, &report.hints}) {
    for (const Finding& finding : *findings) {
      if (finding.severity == Severity::kError || !fingerprints_.insert(finding.fingerprint).second)
        continue;
      fingerprints_.insert(finding.other_fingerprints.begin(), finding.other_fingerprints.end());
      std::vector<Plan> plans = PlansToSettle(report.snapshot, finding, profile, recipe);
      for (size_t turn = 0; turn < plans.size(); ++turn)
        by_turn.emplace(turn, plans[turn])->second.prediction = entries_.size();
      entries_.push_back({sources_.size(), finding, Settling(finding, plans.size())});
    }
  }
  if (entries_.size() > known) sources_.push_back(report.snapshot);
  std::vector<Plan> plans;
  plans.reserve(by_turn.size());
  for (auto& [turn, plan] : by_turn) plans.push_back(std::move(plan));
  return plans;
}

void Docket::NoteMiss(size_t prediction, const Recipe& recipe, const Profile& profile) {
  entries_[prediction].settling.NoteMiss(recipe, profile);
}

void Docket::NoteStrike(const Report& report, std::optional<size_t> prediction) {
  if (prediction) entries_[*prediction].has_struck = true;
  for (Entry& entry : entries_) {
    if (entry.has_struck) continue;
    Report both{sources_[entry.source], {entry.finding}};
    Append(both, report);
    HangFootprints hangs;
    hangs.AddHangsOf(both);
    hangs.DropHazardsThatStruck(both);
    entry.has_struck = both.findings.front().fingerprint != entry.finding.fingerprint;
  }
}

Report Docket::TakeUnsettled() {
  Report all;
  for (size_t source = 0; source < sources_.size(); ++source) {
    Report part{std::move(sources_[source])};
    part.snapshot.blind_spots.clear();
    for (Entry& entry : entries_) {
      if (entry.source != source || entry.has_struck) continue;
      entry.settling.Conclude(entry.finding);
      part.hints.push_back(std::move(entry.finding));
    }
    if (!part.hints.empty()) Append(all, std::move(part));
  }
  return all;
}

}  // namespace waitgraph
