// What a report comes to, in one word. It follows from the contents, so it is never stored.
#pragma once

#include <algorithm>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// clang-format off
#define WAITGRAPH_VERDICTS(ROW) \
  ROW(kFindings, "findings") \
  /* No finding, but something went unseen or the run was cut short. */ \
  ROW(kIncomplete, "incomplete") \
  ROW(kClean, "clean")
// clang-format on
WAITGRAPH_NAMED_ENUM(Verdict, WAITGRAPH_VERDICTS);

inline bool HasGaps(const Report& report) {
  return std::ranges::any_of(report.snapshot.blind_spots, IsGap);
}

inline Verdict VerdictOf(const Report& report) {
  if (!report.findings.empty()) return Verdict::kFindings;
  return HasGaps(report) ? Verdict::kIncomplete : Verdict::kClean;
}

}  // namespace waitgraph
