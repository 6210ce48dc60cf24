// The report as a Graphviz graph.
#pragma once

#include <string>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

std::string RenderDot(const Report& report, const RenderOptions& options);

}  // namespace waitgraph
