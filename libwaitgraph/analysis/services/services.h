// Makes one graph of what several services have reported apart.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Gives each named lock, remote call and session one resource, with all of its holders.
void LinkServices(Report& report);

bool HasExchanges(const Snapshot& snapshot);

// Lock orders and deadlines, from the calls and the named locks of all of the snapshot's services.
std::vector<Finding> FindInExchanges(const Snapshot& snapshot);

// Adds those of them that the report lacks.
void AddFindingsInExchanges(Report& report);

// Also finds the cycles that span files. Nothing shows that their waits overlapped, and they say
// so.
Report MergeSaved(std::vector<Report> files);

// What another host may need: the global resources, who waits for them, and whatever those lead to.
// Stacks and processes keep their ids.
void KeepOnlyGlobalWaits(Snapshot& snapshot);
void KeepOnlyExchanges(Snapshot& snapshot);

}  // namespace waitgraph
