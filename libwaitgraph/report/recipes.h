// The words for recipes, and for a search.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/model/provocation.h"
#include "libwaitgraph/model/recipe.h"

namespace waitgraph {

// "before it locks at session.cc:41"
std::string DescribePoint(const HoldPoint& point);

// Who had each part in a hold, in one run. Empty where nobody was seen.
struct HoldCast {
  std::string held;
  std::string passer;
};

// A sentence for each hold. `cast` has an entry for each.
std::vector<std::string> ExplainRecipe(const Recipe& recipe, std::span<const HoldCast> cast);

// "To make it happen again (10 of 10 replays did):"
std::string DescribeReplays(const Finding& finding);

// `command` may be empty.
std::string ReplayCommand(const Finding& finding, std::span<const std::string> command);

// "Kept apart: ...", or empty if it was not provoked.
std::string DescribeSettlement(const Finding& hint);

// Why a prediction did not come about.
enum class Obstacle : uint8_t {
  kNotTried,
  kNoRace,
  kNoPoint,
  kNotReached,
  kOthersWaited,
  kTimedOut,
  kMetHarmlessly,
};
std::string DescribeObstacle(Obstacle obstacle, const std::string& thread,
                             const HoldPoint& held_at);

// "9 runs, 6 of 31 points tried"
std::string DescribeSearch(const SearchSummary& search);

}  // namespace waitgraph
