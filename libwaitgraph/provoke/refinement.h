// From the plan that has struck to recipes that are exact enough to strike every time.
#pragma once

#include <vector>

#include "libwaitgraph/provoke/profile.h"
#include "libwaitgraph/report/recipes.h"

namespace waitgraph {

inline constexpr size_t kMostHoldsWithGates = 4;

// Those that say most come first, and the plan itself last. `profile` is of the run that struck.
std::vector<Recipe> ExactRecipes(const Recipe& plan, const Profile& profile);

// Without that hold, and without those that were only there to wait for it.
Recipe WithoutHold(Recipe recipe, size_t hold);

// Whether the hold keeps a thread from coming too early. Only a busy machine shows its worth.
bool IsGate(const Recipe& recipe, size_t hold);

std::vector<HoldCast> CastOf(const Recipe& recipe, const Profile& profile);

// Null if no thread was held.
const Passage* LastHeldPassage(const Profile& profile);

}  // namespace waitgraph
