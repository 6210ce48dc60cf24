#include "libwaitgraph/analysis/services/services.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/leases.h"
#include "libwaitgraph/analysis/services/service_orders.h"
#include "libwaitgraph/model/fields.h"

namespace waitgraph {
namespace {

// Copies the actors and the resources that are reachable from those that it is shown.
class Extractor {
 public:
  explicit Extractor(Snapshot& snapshot) : snapshot_(snapshot) {}

  void Keep(auto& value) {
    ForEachId(value, [this]<typename Id>(Id& id) {
      if constexpr (std::same_as<Id, ActorId>)
        id = Copy(id, snapshot_.actors, actors_, new_actors_);
      if constexpr (std::same_as<Id, ResourceId>)
        id = Copy(id, snapshot_.resources, resources_, new_resources_);
    });
  }

  void Finish() {
    for (size_t actor = 0, resource = 0; actor < actors_.size() || resource < resources_.size();) {
      if (actor < actors_.size()) Renumber(actors_.rows, actor++);
      if (resource < resources_.size()) Renumber(resources_.rows, resource++);
    }
    snapshot_.actors = std::move(actors_);
    snapshot_.resources = std::move(resources_);
    snapshot_.objects = {};
    snapshot_.order_cycles.clear();
  }

 private:
  template <typename Id, typename Row>
  static Id Copy(Id id, const Table<Id, Row>& from, Table<Id, Row>& to,
                 absl::flat_hash_map<Id, Id>& known) {
    const auto [entry, is_new] = known.try_emplace(id);
    if (is_new) entry->second = to.Add(from[id]);
    return entry->second;
  }

  // The row is taken out meanwhile, since its table may grow.
  template <typename Row>
  void Renumber(std::vector<Row>& rows, size_t position) {
    Row row = std::move(rows[position]);
    Keep(row);
    rows[position] = std::move(row);
  }

  Snapshot& snapshot_;
  Table<ActorId, Actor> actors_;
  Table<ResourceId, Resource> resources_;
  absl::flat_hash_map<ActorId, ActorId> new_actors_;
  absl::flat_hash_map<ResourceId, ResourceId> new_resources_;
};

void Absorb(Resource& into, Resource& other) {
  if (into.name.empty()) into.name = other.name;
  if (!other.holds.empty()) into.need = other.need;
  std::ranges::move(std::exchange(other.holds, {}), std::back_inserter(into.holds));
  other.need = Need::kUnknown;
}

std::vector<Finding> FindBetweenFiles(const Snapshot& snapshot,
                                      const std::vector<size_t>& file_of_process) {
  std::vector<Finding> findings = FindStuck(snapshot);
  std::erase_if(findings, [&](const Finding& finding) {
    const auto file_of = [&](ActorId id) {
      return file_of_process[Index(snapshot.actors[id].process)];
    };
    return std::ranges::all_of(finding.culprits, [&](ActorId id) {
      return file_of(id) == file_of(finding.culprits.front());
    });
  });
  for (Finding& finding : findings) {
    if (finding.confidence == Confidence::kProven) finding.summary = "suspected " + finding.summary;
    finding.confidence = Confidence::kInferred;
    finding.remarks.emplace_back(
        "This cycle joins saved files, and cannot be confirmed: its waits may not have stood at "
        "the same time.");
  }
  return findings;
}

}  // namespace

void LinkServices(Report& report) {
  Snapshot& snapshot = report.snapshot;
  // The resources of past events have neither holders nor waiters, and stay as they are.
  std::vector<bool> is_awaited(snapshot.resources.size());
  for (const Actor& actor : snapshot.actors.rows) {
    for (const Wait& wait : actor.waits) is_awaited[Index(wait.resource)] = true;
  }
  std::vector<ResourceId> merged = snapshot.resources.ids();
  absl::flat_hash_map<std::tuple<ResourceKind, Address, std::string>, ResourceId> first;
  first.reserve(merged.size());
  for (ResourceId& id : merged) {
    Resource& resource = snapshot.resources[id];
    if (!IsGlobal(resource.kind) || (resource.holds.empty() && !is_awaited[Index(id)])) continue;
    const bool is_session = IsSession(resource.kind);
    const auto [entry, is_new] = first.try_emplace(
        std::tuple(resource.kind, resource.address, is_session ? resource.name : ""), id);
    if (is_new) continue;
    id = entry->second;
    Absorb(snapshot.resources[id], resource);
  }
  ForEachId(report, [&]<typename Id>(Id& id) {
    if constexpr (std::same_as<Id, ResourceId>) id = merged[Index(id)];
  });
}

bool HasExchanges(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.incidents, IsExchange, &Incident::kind);
}

std::vector<Finding> FindInExchanges(const Snapshot& snapshot) {
  if (!HasExchanges(snapshot)) return {};
  std::vector<Finding> findings = FindServiceOrders(snapshot);
  std::ranges::move(FindLateCallees(snapshot), std::back_inserter(findings));
  return findings;
}

void AddFindingsInExchanges(Report& report) {
  std::vector<Finding> found = FindInExchanges(report.snapshot);
  if (found.empty()) return;
  std::set<std::string> known;
  for (const Finding& finding : report.findings) known.insert(IdentityOf(report.snapshot, finding));
  for (Finding& finding : found) {
    if (!known.contains(IdentityOf(report.snapshot, finding)))
      report.findings.push_back(std::move(finding));
  }
}

Report MergeSaved(std::vector<Report> files) {
  Report merged;
  std::vector<size_t> file_of_process;
  for (size_t file = 0; file < files.size(); ++file) {
    Append(merged, std::move(files[file]));
    file_of_process.resize(merged.snapshot.processes.size(), file);
  }
  LinkServices(merged);
  std::vector<Finding> cycles = FindBetweenFiles(merged.snapshot, file_of_process);
  if (!cycles.empty()) {
    absl::flat_hash_set<ActorId> culprits;
    for (const Finding& cycle : cycles)
      culprits.insert(cycle.culprits.begin(), cycle.culprits.end());
    std::erase_if(merged.findings, [&](const Finding& finding) {
      return finding.kind == FindingKind::kStall &&
             std::ranges::any_of(finding.culprits,
                                 [&](ActorId id) { return culprits.contains(id); });
    });
    std::ranges::move(cycles, std::back_inserter(merged.findings));
    merged.chains = WaitChains(merged.snapshot, merged.findings);
  }
  AddFindingsInExchanges(merged);
  Consolidate(merged);
  return merged;
}

void KeepOnlyGlobalWaits(Snapshot& snapshot) {
  const auto is_global = [&](ResourceId id) { return IsGlobal(snapshot.resources[id].kind); };
  Extractor extractor(snapshot);
  for (ResourceId id : snapshot.resources.ids()) {
    if (is_global(id)) extractor.Keep(id);
  }
  for (ActorId id : snapshot.actors.ids()) {
    if (std::ranges::any_of(snapshot.actors[id].waits, is_global, &Wait::resource))
      extractor.Keep(id);
  }
  snapshot.incidents.clear();
  extractor.Finish();
}

void KeepOnlyExchanges(Snapshot& snapshot) {
  std::erase_if(snapshot.incidents,
                [](const Incident& incident) { return !IsPublished(incident.kind); });
  Extractor extractor(snapshot);
  extractor.Keep(snapshot.incidents);
  extractor.Finish();
}

}  // namespace waitgraph
