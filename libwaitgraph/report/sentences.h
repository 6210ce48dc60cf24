// What is said of a whole finding, stack or report, which the renderers share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// The summary, with its severity, its count and whether a baseline has it.
std::string Headline(const Finding& finding);

// "predicted" for what could happen, and "proven" or "inferred" for what did.
std::string_view DescribeCertainty(const Finding& finding);

// Its own remarks, and whom to abort.
std::vector<std::string> Remarks(const Snapshot& snapshot, const Finding& finding);

// "1 error and 2 warnings", or "no findings".
std::string DescribeVerdict(const Report& report);

// "Watched 3 processes for 4.2 s: ctest and cache_test." Empty if the report does not say.
std::string DescribeWatched(const Report& report);

// What was suppressed, and the suppressions that matched nothing, a line each.
std::vector<std::string> DescribeSuppressions(const Report& report);

// Why a stack, of which `shown` frames are shown, may mislead. Empty if it does not.
std::string_view CaveatOf(const Stack& stack, size_t shown);

}  // namespace waitgraph
