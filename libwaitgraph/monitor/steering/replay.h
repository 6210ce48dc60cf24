// What a recipe changes about a run.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/listener.h"
#include "libwaitgraph/monitor/options.h"

namespace waitgraph {

// Call before the command starts. Without a recipe or a stage in `options`, it does nothing.
absl::Status SetStage(MonitorOptions& options, Listener& listener);

bool IsCTest(const std::vector<std::string>& command);

// The command that runs only that test. The stage gives GoogleTest its filter, unless an argument
// would override that.
std::vector<std::string> NarrowedTo(const TestCase& test, std::vector<std::string> command);

// For a replay that has ended with no error: says that it has, and leaves a gap for each point that
// no thread came to. Returns whether there was one.
bool ReportMissedPoints(const SharedStage& stage, Reporter& reporter);

}  // namespace waitgraph
