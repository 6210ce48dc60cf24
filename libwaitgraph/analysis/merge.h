// One bug is one finding: the merging of findings and of reports.
#pragma once

#include "libwaitgraph/analysis/identity.h"
#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Fingerprints the findings that have none, folds those from the same source lines into one with a
// count, drops hazards that became a real deadlock, and puts errors first.
void Consolidate(Report& report);

// Adds the count and the tests of another instance of the same bug.
void CountTowards(Finding& first, const Finding& repeat);

// Moves everything in `addition` into `report`, without consolidating.
void Append(Report& report, Report addition);

}  // namespace waitgraph
