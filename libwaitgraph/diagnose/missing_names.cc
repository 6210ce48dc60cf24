#include "libwaitgraph/diagnose/missing_names.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/names/saved_places.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxModulesNoted = 3;

// Of the resources that are known only by their addresses.
std::vector<std::pair<ResourceId, std::string>> DescribeUnnamed(const Snapshot& snapshot) {
  std::vector<std::pair<ResourceId, std::string>> descriptions;
  for (const ResourceId id : snapshot.resources.ids()) {
    const Resource& resource = snapshot.resources[id];
    if (IsInMemory(resource.kind) && resource.name.empty() && !resource.source_name)
      descriptions.emplace_back(id, DescribeResource(snapshot, id));
  }
  return descriptions;
}

}  // namespace

void NoteMissingDebugInfo(Report& report) {
  Snapshot& snapshot = report.snapshot;
  std::set<std::string> passed_over;
  for (const BlindSpot& spot : snapshot.blind_spots) passed_over.insert(spot.path);
  for (const Stack& stack : snapshot.stacks.rows) {
    for (const Frame& frame : stack.frames) {
      if (!frame.file.empty()) passed_over.insert(frame.module);
    }
  }
  size_t count = 0;
  const auto note = [&](const std::vector<Fact>& facts) {
    for (const Fact& fact : facts) {
      const Frame* site = SiteOf(snapshot, fact.stack);
      if (count == kMaxModulesNoted || site == nullptr || !site->module.starts_with('/') ||
          !passed_over.insert(site->module).second) {
        continue;
      }
      snapshot.blind_spots.push_back(
          {.kind = BlindSpotKind::kNoDebugInfo, .path = site->module, .detail = site->build_id});
      ++count;
    }
  };
  for (const Finding& finding : report.findings) note(finding.facts);
  if (report.findings.empty() && !report.chains.empty()) note({report.chains.front()});
}

void AddMissingNames(Report& saved, const CoreOptions& files, const ResolveOptions& options) {
  Snapshot& snapshot = saved.snapshot;
  const auto unnamed = DescribeUnnamed(snapshot);
  const std::set<std::string> found = NameSavedPlaces(
      snapshot, {.root = RootOf(files), .executable = files.executable}, options.runtime_lines);
  std::erase_if(snapshot.blind_spots, [&](const BlindSpot& spot) {
    return spot.kind == BlindSpotKind::kSavedNote &&
           std::ranges::any_of(found,
                               [&](const std::string& id) { return Contains(spot.detail, id); });
  });
  if (found.empty()) return;

  // A summary was saved as words. Another process may have another lock at the same address.
  for (std::vector<Finding>* findings : {&saved.findings, &saved.hints, &saved.ruled_out}) {
    for (Finding& finding : *findings) {
      std::vector<std::pair<std::string, std::string>> renamed;
      for (const Fact& fact : finding.facts) {
        if (!fact.resource) continue;
        const auto old = std::ranges::lower_bound(unnamed, *fact.resource, {},
                                                  &std::pair<ResourceId, std::string>::first);
        if (old != unnamed.end() && old->first == *fact.resource)
          renamed.emplace_back(old->second, DescribeResource(snapshot, old->first));
      }
      absl::StrReplaceAll(renamed, &finding.summary);
    }
  }
}

}  // namespace waitgraph
