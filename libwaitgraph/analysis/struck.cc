#include "libwaitgraph/analysis/struck.h"

#include <algorithm>

#include "libwaitgraph/analysis/identity.h"

namespace waitgraph {

HangFootprints::Footprint::Footprint(const Snapshot& snapshot, const Finding& finding)
    : places(PlacesOf(snapshot, finding)) {
  for (const Fact& fact : finding.facts) {
    if (!fact.resource) continue;
    const Resource& resource = snapshot.resources[*fact.resource];
    resources.emplace(snapshot.processes[resource.process].pid, resource.address);
  }
  places.erase("");
}

bool HangFootprints::Footprint::IsCoveredBy(const Footprint& deadlock) const {
  const auto shared = std::ranges::count_if(
      resources, [&](const auto& resource) { return deadlock.resources.contains(resource); });
  return shared >= 2 || (!places.empty() && std::ranges::includes(deadlock.places, places));
}

void HangFootprints::AddHangsOf(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (!IsHang(finding)) continue;
    const size_t index = hangs_.size();
    const Footprint& hang = hangs_.emplace_back(report.snapshot, finding);
    for (const ResourceKey& resource : hang.resources) by_resource_.emplace(resource, index);
    for (const std::string& place : hang.places) by_place_.emplace(place, index);
  }
}

bool HangFootprints::HasStruck(const Snapshot& snapshot, const Finding& finding) const {
  const uint32_t traits = RuleTraitsOf(finding);
  const bool is_stranded = (traits & rule_traits::kStranded) != 0;
  if (!is_stranded && (traits & rule_traits::kHazard) == 0) return false;
  const Footprint hazard(snapshot, finding);
  if (is_stranded && hazard.resources.empty()) return true;
  const auto is_among = [&](const auto& range) {
    return std::any_of(range.first, range.second, [&](const auto& entry) {
      const Footprint& hang = hangs_[entry.second];
      return is_stranded ? std::ranges::includes(hang.resources, hazard.resources)
                         : hazard.IsCoveredBy(hang);
    });
  };
  // Such a hang has the first of its places, or one of its resources.
  return (!hazard.places.empty() && is_among(by_place_.equal_range(*hazard.places.begin()))) ||
         std::ranges::any_of(hazard.resources, [&](const ResourceKey& resource) {
           return is_among(by_resource_.equal_range(resource));
         });
}

void HangFootprints::DropHazardsThatStruck(Report& report) const {
  if (hangs_.empty()) return;
  for (std::vector<Finding>* list : {&report.findings, &report.hints})
    std::erase_if(*list, [&](const Finding& each) { return HasStruck(report.snapshot, each); });
}

}  // namespace waitgraph
