#include "tests/unit/analysis/scene.h"

#include <algorithm>

namespace waitgraph::test {

StackId Scene::At(const std::string& function, int32_t line) {
  return stacks.Add({{{.function = "std::wait()", .is_library = true},
                      {.function = function + "()", .file = "/src/shop.cc", .line = line},
                      {.function = "main", .file = "/src/main.cc", .line = 5}}});
}

ActorId Scene::Thread(const std::string& name) {
  return actors.Add({.tid = static_cast<int32_t>(101 + actors.size()),
                     .name = name,
                     .activity = Activity::kBlocked,
                     .is_settled = true,
                     .stack = At(name)});
}

ResourceId Scene::Thing(ResourceKind kind, const std::string& name) {
  return resources.Add(
      {.kind = kind, .address = Address{0x1000 + 64 * resources.size()}, .name = name});
}

ResourceId Scene::NamedLock(const std::string& lock_class) {
  const auto known = std::ranges::find(resources.rows, lock_class, &Resource::detail);
  if (known != resources.rows.end()) return static_cast<ResourceId>(known - resources.rows.begin());
  const ResourceId lock = Thing(ResourceKind::kNamedLock, lock_class + ":1");
  resources[lock].detail = lock_class;
  return lock;
}

Hold& Scene::Holds(ActorId actor, ResourceId resource) {
  const bool is_lock = IsLock(resources[resource].kind);
  resources[resource].need = is_lock ? Need::kAll : Need::kAny;
  return resources[resource].holds.emplace_back(
      is_lock ? Hold{.actor = actor, .stack = Held(resource).stack}
              : Hold{actor, HoldMode::kServes});
}

Wait& Scene::Waits(ActorId actor, ResourceId resource) {
  return actors[actor].waits.emplace_back(Wait{resource});
}

void Scene::Ring(const std::vector<ResourceKind>& kinds) {
  std::vector<ActorId> threads(kinds.size());
  for (size_t i = 0; i < kinds.size(); ++i) threads[i] = Thread("t" + std::to_string(i));
  for (size_t i = 0; i < kinds.size(); ++i) {
    const ResourceId resource = Thing(kinds[i], "r" + std::to_string(i));
    Waits(threads[i], resource);
    Holds(threads[(i + 1) % threads.size()], resource);
  }
}

Incident& Scene::Happened(IncidentKind kind, const std::string& thread) {
  const ActorId actor = Thread(thread);
  actors[actor].activity = Activity::kRunning;
  return incidents.emplace_back(
      Incident{.kind = kind, .actor = actor, .stack = actors[actor].stack});
}

}  // namespace waitgraph::test
