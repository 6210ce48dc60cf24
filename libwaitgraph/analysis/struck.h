// A hazard that has become a real hang is reported as the hang only.
#pragma once

#include "libwaitgraph/model/report.h"

namespace waitgraph {

void DropHazardsThatStruck(Report& report);

}  // namespace waitgraph
