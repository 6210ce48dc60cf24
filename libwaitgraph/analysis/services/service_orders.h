// Orders of named locks that can deadlock, within and across services.
//
// An order is a class that was held while another was taken, by the holder or by a service that it
// had called. Any service may handle two requests at once, so one thread's orders conflict too.
// Locks of one class conflict only if the same two were taken both ways round.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

std::vector<Finding> FindServiceOrders(const Snapshot& snapshot);

}  // namespace waitgraph
