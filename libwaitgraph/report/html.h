// One page that works offline. It shows a finding at a time, beside its graph.
#pragma once

#include <string>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

// It quotes a few lines of the source files that it can read. Without Graphviz, it says so in place
// of the graph.
std::string RenderHtml(const Report& report, const RenderOptions& options);

}  // namespace waitgraph
