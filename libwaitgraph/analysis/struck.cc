#include "libwaitgraph/analysis/struck.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/identity.h"

namespace waitgraph {
namespace {

// What a finding involves, in terms that hold across snapshots of one process.
struct Footprint {
  Footprint(const Snapshot& snapshot, const Finding& finding)
      : places(PlacesOf(snapshot, finding)) {
    for (const Fact& fact : finding.facts) {
      if (!fact.resource) continue;
      const Resource& resource = snapshot.resources[*fact.resource];
      resources.emplace(snapshot.processes[resource.process].pid, resource.address);
    }
    places.erase("");
  }

  bool IsCoveredBy(const Footprint& deadlock) const {
    const auto shared = std::ranges::count_if(
        resources, [&](const auto& resource) { return deadlock.resources.contains(resource); });
    return shared >= 2 || (!places.empty() && std::ranges::includes(deadlock.places, places));
  }

  std::set<std::pair<int32_t, Address>> resources;
  std::set<std::string> places;
};

bool HasStruck(const Snapshot& snapshot, const Finding& finding,
               const std::vector<Footprint>& hangs) {
  const uint32_t traits = RuleTraitsOf(finding);
  const bool is_stranded = (traits & rule_traits::kStranded) != 0;
  if (!is_stranded && (traits & rule_traits::kHazard) == 0) return false;
  const Footprint hazard(snapshot, finding);
  return std::ranges::any_of(hangs, [&](const Footprint& hang) {
    return is_stranded ? std::ranges::includes(hang.resources, hazard.resources)
                       : hazard.IsCoveredBy(hang);
  });
}

}  // namespace

void DropHazardsThatStruck(Report& report) {
  std::vector<Footprint> hangs;
  for (const Finding& finding : report.findings) {
    if ((RuleTraitsOf(finding) & rule_traits::kHang) != 0)
      hangs.emplace_back(report.snapshot, finding);
  }
  if (hangs.empty()) return;
  std::erase_if(report.findings,
                [&](const Finding& finding) { return HasStruck(report.snapshot, finding, hangs); });
}

}  // namespace waitgraph
