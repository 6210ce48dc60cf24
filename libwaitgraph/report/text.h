// The report for a person to read.
#pragma once

#include <string>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

std::string RenderText(const Report& report, const RenderOptions& options);

std::string RenderFinding(const Snapshot& snapshot, const Finding& finding,
                          const RenderOptions& options);

// What the threads that no finding explains are doing.
std::string RenderChains(const Report& report, const RenderOptions& options);

std::string RenderRuledOut(const Snapshot& snapshot, const Finding& cycle,
                           const RenderOptions& options);

// One line that starts with "waitgraph: ".
std::string RenderNotice(std::string_view text);

}  // namespace waitgraph
