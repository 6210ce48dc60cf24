#include "libwaitgraph/monitor/steering/shared_stage.h"

#include <fmt/format.h>

#include <cstring>

namespace waitgraph {

absl::StatusOr<std::shared_ptr<SharedStage>> SharedStage::Create(Recipe recipe, Purpose purpose) {
  auto made = std::make_shared<SharedStage>();
  made->segment_ = Segment(sizeof(Shared));
  if (made->segment_.start() == nullptr) {
    return absl::UnavailableError(
        fmt::format("cannot steer without System V shared memory ({}); check kernel.shmmax, and "
                    "that the sandbox allows shmget",
                    std::strerror(errno)));
  }
  stage::Stage& stage = made->data();
  for (const RecipeHold& hold : recipe.holds) {
    stage.holds[stage.hold_count++] = {
        .at = made->AddPoint(hold.at),
        .awaited = made->AddPoint(hold.awaited.value_or(HoldPoint())),
        .has_awaited = hold.awaited.has_value(),
        .lineage = hold.lineage,
        .from = hold.from,
        .repeats = hold.repeats};
  }
  stage.holds[stage.hold_count].repeats = 1;
  stage.has_places = made->places_.empty() ? 0 : 1;
  stage.follows_output = purpose == Purpose::kSearch ? 1 : 0;
  if (!recipe.test.gtest.empty())
    ("GTEST_FILTER=" + recipe.test.gtest).copy(stage.variable, sizeof(stage.variable) - 1);
  made->recipe_ = std::move(recipe);
  made->purpose_ = purpose;
  return made;
}

stage::Point SharedStage::AddPoint(const HoldPoint& point) {
  for (const CodePlace& place : point.places) {
    if (std::ranges::count(places_, place) == 0) places_.push_back(place);
  }
  return {BitsOf(point), point.kind, point.held};
}

uint32_t SharedStage::BitsOf(const HoldPoint& point) const {
  uint32_t bits = 0;
  for (const CodePlace& place : point.places)
    bits |= 1U << (std::ranges::find(places_, place) - places_.begin());
  return bits;
}

void SharedStage::NameTestOf(int32_t pid, std::string_view test) const {
  for (stage::Scene& scene : RowsOf(data().scenes)) {
    if (scene.pid == pid && scene.test[0] == '\0') test.copy(scene.test, sizeof(scene.test) - 1);
  }
}

}  // namespace waitgraph
