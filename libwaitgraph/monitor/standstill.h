// Follows whether no thread of the tree can move, for --stall-after.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/monitor/clock.h"

namespace waitgraph {

class Standstill {
 public:
  // Until this is called, it follows nothing.
  void SetLimit(Duration limit) { limit_ = limit; }

  // `capture` is of the whole tree, and `has_hang` says that something else explains it.
  void Follow(const Capture& capture, bool has_hang, Instant now);

  // True once for each standstill that has lasted for the limit.
  bool TakeVerdict() { return std::exchange(is_due_, false); }

 private:
  std::optional<Duration> limit_;
  std::string waits_;  // Empty while a thread can move.
  Instant since_;
  bool is_judged_ = false;
  bool is_due_ = false;
  bool has_excused_ = false;
};

}  // namespace waitgraph
