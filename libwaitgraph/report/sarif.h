// SARIF 2.1.0, for code-scanning services.
#pragma once

#include <string>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

std::string RenderSarif(const Report& report, const RenderOptions& options);

}  // namespace waitgraph
