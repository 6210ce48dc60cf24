// What is known of some processes, as plain values. Every source fills this, and every rule reads
// nothing else.
#pragma once

#include <vector>

#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/incident.h"
#include "libwaitgraph/model/order_cycle.h"
#include "libwaitgraph/model/stack.h"
#include "libwaitgraph/model/tracked_object.h"
#include "libwaitgraph/model/waits.h"

namespace waitgraph {

struct Snapshot {
  Table<ProcessId, Process> processes;
  Table<ActorId, Actor> actors;
  Table<ResourceId, Resource> resources;
  Table<StackId, Stack> stacks;
  Table<ObjectId, TrackedObject> objects;
  std::vector<Incident> incidents;
  std::vector<OrderCycle> order_cycles;
  std::vector<BlindSpot> blind_spots;
};

}  // namespace waitgraph
