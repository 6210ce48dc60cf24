// The monitor's end of interpose/abi/stage.h. The program can write to all of it, so nothing that
// is read from it is trusted.
#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "interpose/abi/stage.h"
#include "libwaitgraph/model/recipe.h"
#include "libwaitgraph/util/segment.h"

namespace waitgraph {

// How the sittings at one hold have ended.
struct HoldTally {
  uint32_t sittings;
  uint32_t at_standstill;
  uint32_t out_of_time;
  uint32_t after_awaited;  // Whichever way, another thread had passed the awaited point.
  bool has_code;           // Each of its places has some, in a file that was loaded.
};

struct StageTally {
  HoldTally holds[stage::kMaxHolds + 1];
  bool has_outlasted_sleep;  // A thread may have taken a sleep of its own for long enough.
};

template <typename List>
auto RowsOf(List& list) {
  const size_t count = __atomic_load_n(&list.count, __ATOMIC_ACQUIRE);
  return std::span(list.rows, std::min(count, std::size(list.rows)));
}

// A forked child shares it with its parent.
class SharedStage {
 public:
  enum class Purpose { kSearch, kReplay };

  static absl::StatusOr<std::shared_ptr<SharedStage>> Create(Recipe recipe, Purpose purpose);

  int id() const { return segment_.id(); }
  stage::Stage& data() const { return shared().stage; }
  StageTally& tally() const { return shared().tally; }

  const Recipe& recipe() const { return recipe_; }
  Purpose purpose() const { return purpose_; }

  // By their bit in a stage::Point.
  const std::vector<CodePlace>& places() const { return places_; }
  uint32_t BitsOf(const HoldPoint& point) const;

  void NameTestOf(int32_t pid, std::string_view test) const;

 private:
  struct Shared {
    stage::Stage stage;
    StageTally tally;
  };

  Shared& shared() const { return *static_cast<Shared*>(segment_.start()); }
  stage::Point AddPoint(const HoldPoint& point);

  Segment segment_;
  Recipe recipe_;
  Purpose purpose_ = Purpose::kReplay;
  std::vector<CodePlace> places_;
};

}  // namespace waitgraph
