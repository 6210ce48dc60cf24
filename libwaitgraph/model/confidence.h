// Whether something was seen, or only concluded from what was.
#pragma once

#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

// clang-format off
#define WAITGRAPH_CONFIDENCES(ROW) \
  ROW(kProven, "proven") \
  ROW(kInferred, "inferred")
// clang-format on
WAITGRAPH_NAMED_ENUM(Confidence, WAITGRAPH_CONFIDENCES);

constexpr Confidence StandInFor(Confidence /*tag*/) { return Confidence::kInferred; }

constexpr Confidence Weaker(Confidence one, Confidence other) {
  return one == Confidence::kProven ? other : one;
}

}  // namespace waitgraph
