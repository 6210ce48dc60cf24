// For each rule, a small snapshot that breaks it and no other.
#pragma once

#include <string_view>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "tests/unit/analysis/scene.h"

namespace waitgraph::test {

struct Example {
  Rule rule;
  std::string_view fingerprint;  // As released. Only that of a stall has been corrected.
  Scene scene;
};

const std::vector<Example>& Examples();
const Scene& SceneOf(Rule rule);

// What the analysis makes of the rule's example, in no words yet. A hint or a ruled-out cycle is a
// finding here.
Report AnalyzeExample(Rule rule);

}  // namespace waitgraph::test
