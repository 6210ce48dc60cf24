// A snapshot with what the analysis made of it. Renderers read nothing else.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

struct Suppression {
  std::string kind;
  std::string pattern;
  uint64_t count = 0;  // Of the findings that it has silenced.
};

struct Report {
  Snapshot snapshot;
  std::vector<Finding> findings;  // Errors and warnings and, until it is consolidated, hints.
  std::vector<Finding> hints;
  std::vector<Finding> ruled_out;  // Cycles of locks that cannot deadlock, if asked for.
  std::vector<Fact> chains;  // What the threads that no finding explains are doing, roots first.
  std::vector<ObjectId> shutdowns;  // The objects that are in the middle of theirs.
  std::vector<Suppression> suppressions;
  std::optional<Cause> cause;  // Of a dump that has no hang. Only its words are saved.
  std::string overview;
  std::optional<SearchSummary> search;
};

}  // namespace waitgraph
