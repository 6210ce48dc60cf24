#include "libwaitgraph/analysis/services/excerpts.h"

#include <algorithm>

#include "libwaitgraph/model/extractor.h"

namespace waitgraph {
namespace {

using WaitExtractor = Extractor<ActorId, ResourceId>;

void ReplaceWaits(Snapshot& snapshot, Snapshot part) {
  snapshot.actors = std::move(part.actors);
  snapshot.resources = std::move(part.resources);
  snapshot.objects = {};
  snapshot.order_cycles.clear();
}

}  // namespace

void KeepOnlyGlobalWaits(Snapshot& snapshot) {
  const auto is_global = [&](ResourceId id) { return IsGlobal(snapshot.resources[id].kind); };
  WaitExtractor extractor(snapshot);
  for (const ResourceId id : snapshot.resources.ids()) {
    if (is_global(id)) extractor.Keep(id);
  }
  for (const ActorId id : snapshot.actors.ids()) {
    if (std::ranges::any_of(snapshot.actors[id].waits, is_global, &Wait::resource))
      extractor.Keep(id);
  }
  snapshot.incidents.clear();
  ReplaceWaits(snapshot, extractor.Finish());
}

void KeepOnlyExchanges(Snapshot& snapshot) {
  std::erase_if(snapshot.incidents,
                [](const Incident& incident) { return !IsPublished(incident.kind); });
  WaitExtractor extractor(snapshot);
  for (Incident& incident : snapshot.incidents) extractor.KeepAllIn(incident);
  ReplaceWaits(snapshot, extractor.Finish());
}

}  // namespace waitgraph
