#include "libwaitgraph/analysis/services/excerpts.h"

#include <algorithm>

#include "libwaitgraph/model/each_id.h"

namespace waitgraph {
namespace {

// Copies the actors and the resources that are reachable from those that it is shown.
class Extractor {
 public:
  explicit Extractor(Snapshot& snapshot)
      : snapshot_(snapshot),
        new_actors_(snapshot.actors.size()),
        new_resources_(snapshot.resources.size()) {}

  ActorId Keep(ActorId id) { return Copy(id, snapshot_.actors, actors_, new_actors_); }
  ResourceId Keep(ResourceId id) {
    return Copy(id, snapshot_.resources, resources_, new_resources_);
  }

  void KeepAllIn(auto& row) {
    ForEachId(row, [&]<typename Id>(Id& id) {
      if constexpr (std::same_as<Id, ActorId> || std::same_as<Id, ResourceId>) id = Keep(id);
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
                 std::vector<std::optional<Id>>& known) {
    std::optional<Id>& copy = known[Index(id)];
    if (!copy) copy = to.Add(from[id]);
    return *copy;
  }

  // The row is taken out meanwhile, since its table may grow.
  template <typename Row>
  void Renumber(std::vector<Row>& rows, size_t position) {
    Row row = std::move(rows[position]);
    KeepAllIn(row);
    rows[position] = std::move(row);
  }

  Snapshot& snapshot_;
  Table<ActorId, Actor> actors_;
  Table<ResourceId, Resource> resources_;
  std::vector<std::optional<ActorId>> new_actors_;
  std::vector<std::optional<ResourceId>> new_resources_;
};

}  // namespace

void KeepOnlyGlobalWaits(Snapshot& snapshot) {
  const auto is_global = [&](ResourceId id) { return IsGlobal(snapshot.resources[id].kind); };
  Extractor extractor(snapshot);
  for (const ResourceId id : snapshot.resources.ids()) {
    if (is_global(id)) extractor.Keep(id);
  }
  for (const ActorId id : snapshot.actors.ids()) {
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
  for (Incident& incident : snapshot.incidents) extractor.KeepAllIn(incident);
  extractor.Finish();
}

}  // namespace waitgraph
