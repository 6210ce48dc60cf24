#include "libwaitgraph/analysis/services/global_resources.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "libwaitgraph/model/each_id.h"

namespace waitgraph {
namespace {

void Absorb(Resource& into, Resource& other) {
  if (into.name.empty()) into.name = other.name;
  // What is not understood of one service's view is not understood of the whole.
  if (IsUnderstood(into) && (!other.holds.empty() || !IsUnderstood(other))) {
    into.need = other.need;
    into.unknowns = other.unknowns;
  }
  std::ranges::move(std::exchange(other.holds, {}), std::back_inserter(into.holds));
  other.need = Need::kUnknown;
}

}  // namespace

void UnifyGlobalResources(Report& report) {
  Snapshot& snapshot = report.snapshot;
  // The resources of past incidents have neither holders nor waiters, and stay as they are.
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

}  // namespace waitgraph
