// A suppression file, whose patterns are then matched against its own text.
#include "libwaitgraph/report/triage.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace waitgraph;  // NOLINT(google-build-using-namespace)
  const auto rules = ParseSuppressions({data, size});
  for (const Suppression& rule : rules.value_or(std::vector<Suppression>()))
    MatchesPattern(rule.pattern, {data, size});
  return 0;
}
