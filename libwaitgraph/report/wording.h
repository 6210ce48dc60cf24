// Puts findings into words.
#pragma once

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Gives the words of its rule to each finding and ruled-out cycle that has none yet. One that was
// loaded keeps those that it was saved with.
void AddWording(Report& report);

}  // namespace waitgraph
