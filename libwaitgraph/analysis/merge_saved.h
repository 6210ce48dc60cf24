// Several saved reports as one.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Also finds the cycles that span files, which are only suspected: nothing shows that their waits
// overlapped. The result is not consolidated yet.
Report MergeSaved(std::vector<Report> files);

}  // namespace waitgraph
