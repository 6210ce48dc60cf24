// Builds snapshots from plain data, in a line or two.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph::test {

// One process, "shop" (pid 100).
struct Scene : Snapshot {
  Scene() { processes.Add({.pid = 100, .name = "shop"}); }

  // `function` in shop.cc, called by main.
  StackId At(const std::string& function, int32_t line = 10);

  // Blocked and settled, in a function of its own name.
  ActorId Thread(const std::string& name);
  ResourceId Thing(ResourceKind kind, const std::string& name);
  ResourceId NamedLock(const std::string& lock_class);
  HeldLock Held(ResourceId lock) {
    return {.lock = lock, .stack = At("Take" + resources[lock].name)};
  }

  // Exclusively if it is a lock, and otherwise as one of its servers.
  Hold& Holds(ActorId actor, ResourceId resource);
  Wait& Waits(ActorId actor, ResourceId resource);

  // Threads t0, t1, ..., each of which waits for r0, r1, ..., which the next one holds.
  void Ring(const std::vector<ResourceKind>& kinds);

  // On a new thread.
  Incident& Happened(IncidentKind kind, const std::string& thread = "main");
};

}  // namespace waitgraph::test
