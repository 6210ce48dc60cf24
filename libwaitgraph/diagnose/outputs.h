// The files of -o, beside the files that the same command reads.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "libwaitgraph/diagnose/options.h"
#include "libwaitgraph/report/output.h"

namespace waitgraph {

// Refuses an output that is, by any path or link, one of `inputs` or of the files in `options`.
// Only a saved report may be replaced, and only by another.
absl::StatusOr<OutputFiles> PrepareOutputs(const DiagnoseOptions& options,
                                           const std::vector<std::string>& inputs = {});

// The same for a monitor. The files say at once that the run has not finished, so that no earlier
// run's report can pass for this one's.
absl::StatusOr<OutputFiles> BeginOutputs(const DiagnoseOptions& options,
                                         const std::vector<std::string>& inputs = {});

}  // namespace waitgraph
