// The orders in which one process has taken its locks. There can be millions, so they are kept in
// these compact tables, and only the cycles among them go into a Snapshot.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

struct OrderHistory {
  static constexpr uint32_t kNoNesting = UINT32_MAX;

  struct Lock {
    Address address{};
    uint32_t generation = 0;
    ResourceKind kind = ResourceKind::kMutex;
    bool prefers_writers = false;
    bool has_known_owner = true;  // If not, holding it proves nothing.
  };

  // A lock, taken inside those of the `outer` nesting.
  struct Nesting {
    uint32_t outer = kNoNesting;
    uint32_t lock = 0;
    uint32_t site : 30 = 0;
    uint32_t is_shared : 1 = 0;
    uint32_t gives_up : 1 = 0;

    uint32_t SiteAndMode() const {
      return uint32_t{site} << 2 | uint32_t{is_shared} << 1 | uint32_t{gives_up};
    }
  };

  // A thread's life is cut into segments wherever it starts or joins another.
  struct Segment {
    uint32_t thread = 0;
    uint32_t number = 0;
  };

  struct Acquisition {
    Nesting nesting;
    uint32_t segment = 0;

    std::pair<uint64_t, uint64_t> Key() const {
      return {uint64_t{nesting.outer} << 32 | nesting.lock,
              uint64_t{nesting.SiteAndMode()} << 32 | segment};
    }
    bool operator==(const Acquisition& other) const { return Key() == other.Key(); }
    bool operator<(const Acquisition& other) const { return Key() < other.Key(); }
  };

  // `thread` started or joined `other`, and so ended its segment `number`.
  struct SegmentEnd {
    uint32_t thread = 0;
    uint32_t number = 0;
    uint32_t other = 0;
    bool is_join = false;
  };

  std::vector<Lock> locks;
  std::vector<Nesting> nestings;  // Each comes after its outer one.
  std::vector<Segment> segments;
  std::vector<Acquisition> acquisitions;
  std::vector<SegmentEnd> segment_ends;
};

struct OrderSearchResult {
  struct Cycle {
    // Each wants a lock that the next holds, and the last one a lock of the first.
    std::vector<OrderHistory::Acquisition> acquisitions;
    // One for each lock that a reader wants and a reader holds.
    std::vector<OrderHistory::Acquisition> queued_writers;
    std::optional<Excuse> excuse;
    uint64_t count = 1;  // Of other locks at the same sites, too.
  };

  std::vector<Cycle> cycles;
  bool is_complete = true;
};

}  // namespace waitgraph
