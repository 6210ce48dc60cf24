// A snapshot with what the analysis made of it. Renderers read nothing else.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

struct Suppression {
  std::string kind;
  std::string pattern;
  uint64_t count = 0;  // Of the findings that it has silenced.
};

// What a monitor had before it.
struct WatchSummary {
  std::vector<std::string> programs;  // The first few, without their arguments.
  uint64_t processes = 0;
  uint64_t duration_ms = 0;
};

// A lock of one class was taken while one of another was held.
struct ClassOrder {
  std::string outer;
  std::string inner;
  std::string place;  // One of those where that happened.

  bool operator<(const ClassOrder& other) const {
    return std::tie(outer, inner, place) < std::tie(other.outer, other.inner, other.place);
  }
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
  std::optional<WatchSummary> watched;
  std::optional<std::vector<ClassOrder>> hierarchy;  // Sorted. Null unless it was asked for.
};

}  // namespace waitgraph
