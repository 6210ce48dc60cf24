// A hazard that has become a real hang is reported as the hang only.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

inline bool IsHang(const Finding& finding) {
  return (RuleTraitsOf(finding) & rule_traits::kHang) != 0;
}

// What some hangs involve, in terms that hold across snapshots of one process.
class HangFootprints {
 public:
  void AddHangsOf(const Report& report);
  void DropHazardsThatStruck(Report& report) const;

 private:
  using ResourceKey = std::pair<int32_t, Address>;

  struct Footprint {
    Footprint(const Snapshot& snapshot, const Finding& finding);
    bool IsCoveredBy(const Footprint& deadlock) const;

    std::set<ResourceKey> resources;
    std::set<std::string> places;
  };

  bool HasStruck(const Snapshot& snapshot, const Finding& finding) const;

  std::vector<Footprint> hangs_;
  std::multimap<ResourceKey, size_t> by_resource_;
  std::multimap<std::string, size_t> by_place_;
};

}  // namespace waitgraph
