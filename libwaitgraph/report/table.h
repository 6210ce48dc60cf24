// One screen of `attach --watch`: a line for each thread, those that are behind another first.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// At most `height` lines, each printable and at most `width` characters long.
std::vector<std::string> RenderTable(const Report& report, size_t width, size_t height);

}  // namespace waitgraph
