// Makes one graph of what several services have reported apart.
#pragma once

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Gives each named lock, remote call and session one resource, with all of its holders.
void UnifyGlobalResources(Report& report);

}  // namespace waitgraph
