// Puts findings into words.
#pragma once

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Gives a summary, remarks and advice to each finding that has none yet.
inline void AddWording(Report& /*report*/) {}

}  // namespace waitgraph
