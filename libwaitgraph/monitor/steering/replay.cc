#include "libwaitgraph/monitor/steering/replay.h"

#include <algorithm>

#include "libwaitgraph/monitor/steering/shared_stage.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {

absl::Status SetStage(MonitorOptions& options, Listener& listener) {
  if (options.stage == nullptr && options.recipe) {
    auto stage = SharedStage::Create(*options.recipe, SharedStage::Purpose::kReplay);
    if (!stage.ok()) return stage.status();
    options.stage = *std::move(stage);
  }
  if (options.stage == nullptr) return absl::OkStatus();
  if (!listener.OfferStage(options.stage->id())) {
    return absl::UnavailableError(
        "cannot steer, since the program could not reach its monitor; check that the sandbox "
        "allows Unix sockets and System V shared memory");
  }
  if (!options.stall_after) options.stall_after = std::chrono::seconds(0);
  if (const uint32_t seconds = options.stage->recipe().timeout_s; seconds != 0 && !options.timeout)
    options.timeout = std::chrono::seconds(seconds);
  return absl::OkStatus();
}

bool IsCTest(const std::vector<std::string>& command) {
  return BaseName(command.front()) == "ctest";
}

std::vector<std::string> NarrowedTo(const TestCase& test, std::vector<std::string> command) {
  constexpr std::string_view kFilter = "--gtest_filter=";
  for (std::string& word : command) {
    if (!test.gtest.empty() && word.starts_with(kFilter)) word = std::string(kFilter) + test.gtest;
  }
  if (test.ctest.empty() || !IsCTest(command)) return command;
  std::string pattern = "^";
  for (const char letter : test.ctest) {
    if (Contains("^$.[]()|?*+\\", {&letter, 1})) pattern += '\\';
    pattern += letter;
  }
  command.insert(command.end(), {"-R", pattern + "$"});
  return command;
}

bool ReportMissedPoints(const SharedStage& stage, Reporter& reporter) {
  const std::vector<RecipeHold>& holds = stage.recipe().holds;
  bool has_missed = false;
  for (size_t i = 0; i < holds.size(); ++i) {
    const HoldTally& tally = stage.tally().holds[i];
    if (stage.data().holds[i].is_reached != 0) continue;
    has_missed = true;
    const bool is_gone = !tally.has_code && !holds[i].at.places.empty();
    reporter.Note({.kind = is_gone ? BlindSpotKind::kPointGone : BlindSpotKind::kPointNotReached,
                   .detail = DescribePoint(holds[i].at)});
  }
  if (!has_missed && !holds.empty()) Say("the recipe was followed, and nothing hung");
  return has_missed;
}

}  // namespace waitgraph
