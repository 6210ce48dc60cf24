// What `provoke` adds to a report.
#pragma once

#include <cstdint>

#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

// Of a prediction that could not be brought about.
// clang-format off
#define WAITGRAPH_SETTLEMENTS(ROW) \
  ROW(kKeptApart, "kept-apart") \
  ROW(kUndecided, "undecided")
// clang-format on
WAITGRAPH_NAMED_ENUM(Settlement, WAITGRAPH_SETTLEMENTS);

constexpr Settlement StandInFor(Settlement /*tag*/) { return Settlement::kUndecided; }

struct Replays {
  uint64_t tried = 0;
  uint64_t struck = 0;
};

struct SearchSummary {
  uint64_t runs = 0;  // With the unsteered one, and without replays.
  uint64_t replays = 0;
  uint64_t failed_runs = 0;  // Steered ones that failed with no finding.
  uint64_t points = 0;
  uint64_t points_tried = 0;
  uint64_t seed = 0;
};

}  // namespace waitgraph
