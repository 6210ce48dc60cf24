// A recipe as one word that needs no quoting, in a shell or in WAITGRAPH_OPTIONS. Users keep these
// in their tests, so what a release has printed must always parse. docs/provoke.md has the syntax.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "libwaitgraph/model/recipe.h"

namespace waitgraph {

std::string FormatRecipe(const Recipe& recipe);
absl::StatusOr<Recipe> ParseRecipe(std::string_view text);

}  // namespace waitgraph
