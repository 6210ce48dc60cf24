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
  static constexpr uint32_t kWholeLife = UINT32_MAX;      // As a count of segments.
  static constexpr uint32_t kStillOpen = kWholeLife - 1;  // As the last of them.

  struct Lock {
    Address address{};
    uint32_t generation = 0;
    ResourceKind kind = ResourceKind::kMutex;
    bool prefers_writers = false;
    bool has_known_owner = true;  // If not, holding it proves nothing.
    // Orders were dropped that a path through it implies. That matters only if it is on a cycle.
    bool has_implied_orders = false;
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

  // A thread's life is cut into segments wherever it starts, joins, signals or awaits another.
  // This is any time from its segment `number` to its segment `last`.
  struct Segment {
    uint32_t thread = 0;
    uint32_t number = 0;
    uint32_t last = number;
  };

  struct Acquisition {
    Nesting nesting;
    uint32_t segment = 0;

    std::pair<uint64_t, uint64_t> Key() const {
      return {uint64_t{nesting.outer} << 32 | nesting.lock,
              uint64_t{nesting.SiteAndMode()} << 32 | segment};
    }
    bool operator==(const Acquisition& other) const { return Key() == other.Key(); }
    bool operator<(const Acquisition& other) const {
      const auto mine = Key(), theirs = other.Key();
      return mine.first != theirs.first ? mine.first < theirs.first : mine.second < theirs.second;
    }
  };

  // The first `segments` of `source` end before segment `number` of `thread` begins.
  struct Sequence {
    uint32_t source = 0;  // A thread, or an initialiser.
    uint32_t segments = 0;
    uint32_t thread = 0;
    uint32_t number = 0;
    uint32_t channel = 0;  // If not 0, it holds only if that has no rival after `turn`.
    uint32_t turn = 0;
    bool is_signal = false;  // Neither a creation nor a join.
  };

  // `thread` began a turn of `channel` in its segment `number`.
  struct Rival {
    uint32_t channel = 0;
    uint32_t turn = 0;
    uint32_t thread = 0;
    uint32_t number = 0;
    bool is_lock = false;  // It showed that the channel is used as one.
  };

  // Of a once flag or a static.
  struct Initialiser {
    uint32_t id = 0;
    Segment run;
  };

  std::vector<Lock> locks;
  std::vector<Nesting> nestings;  // Each comes after its outer one.
  std::vector<Segment> segments;
  std::vector<Acquisition> acquisitions;
  std::vector<Sequence> sequences;
  std::vector<Rival> rivals;
  std::vector<Initialiser> initialisers;
  std::vector<uint32_t> pooled_threads;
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
  bool needs_dropped_orders = false;
};

}  // namespace waitgraph
