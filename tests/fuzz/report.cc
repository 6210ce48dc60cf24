// A saved report, alone and merged with itself.
#include "libwaitgraph/analysis/merge_saved.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace waitgraph;  // NOLINT(google-build-using-namespace)
  const absl::StatusOr<Report> report = ParseJsonReport({data, size});
  if (!report.ok()) return 0;
  test::Render(*report);
  Report merged = MergeSaved({*report, *report});
  Conclude(merged);
  test::Render(merged);
  test::Exercise(report->snapshot);
  return 0;
}
