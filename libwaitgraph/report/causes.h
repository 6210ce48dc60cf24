// The most likely cause, in words.
#pragma once

#include <string>
#include <string_view>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// For the headline of a stall.
std::string DescribeCause(const Snapshot& snapshot, const Cause& cause);

std::string_view AdviceFor(const Snapshot& snapshot, const Cause& cause);

// The first line of a dump that has no hang.
std::string DescribeOutlook(const Snapshot& snapshot, const Cause& cause);

}  // namespace waitgraph
