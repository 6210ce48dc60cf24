// Several saved reports as one.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Also finds the cycles that span files. Nothing shows that their waits overlapped, and they say
// so.
Report MergeSaved(std::vector<Report> files);

}  // namespace waitgraph
