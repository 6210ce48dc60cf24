// Where the threads of one run have been, as plain values.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "interpose/abi/stage.h"
#include "libwaitgraph/model/recipe.h"
#include "libwaitgraph/monitor/steering/shared_stage.h"

namespace waitgraph {

// A point as it is reached through one stack.
struct Route {
  // Its places are the site and, if there is one, the user's code that has called that.
  HoldPoint point;
  Stack stack;
  bool is_users = false;

  HoldPoint Site() const;
  bool IsAt(const HoldPoint& wanted) const;
};

Route RouteOf(PointKind kind, uint8_t held, Stack stack);

struct Traveller {
  uint32_t lineage = 0;
  int32_t pid = 0;
  int32_t tid = 0;
  std::string name;
  std::string description;  // For a sentence.

  bool is_main() const { return pid == tid; }
};

// One thread's passes along one route. Its route is null if it could not be read.
struct Passage {
  std::shared_ptr<const Route> route;
  std::shared_ptr<const Route> section;  // On which it took the outermost of its locks, or null.
  size_t thread = 0;
  TestCase test;
  uint64_t object = 0;  // The first.
  bool has_other_objects = false;
  uint32_t count = 0;
  uint64_t first_us = 0;
  uint64_t last_us = 0;
};

struct Profile {
  std::vector<Traveller> threads;
  std::vector<Passage> passages;
  std::vector<stage::Nesting> nestings;  // These two refer only to passages that have a route.
  std::vector<stage::Event> events;
  StageTally tally{};
  std::vector<bool> is_spent;  // For each hold.
  bool is_partial = false;
  bool has_all_events = true;

  // The site alone, unless the run has reached that from several callers.
  HoldPoint DistinctPoint(const Route& route) const;

  // A recipe counts the passes of a source line, of which a compiler may have made several copies.
  // `count` and `turn` are as in a stage::Nesting.
  uint32_t PassAtPoint(const Passage& passage, uint32_t count, uint32_t turn,
                       uint64_t time_us) const;
};

// `output` is the run's stdout, in which GoogleTest announces its cases.
Profile ReadProfile(const SharedStage& stage, std::string_view output, bool is_ctest);

// Rounds up coarsely, so that the jitter of a run seldom changes the search.
uint32_t LimitToOutlast(uint64_t microseconds);

}  // namespace waitgraph
