// One bug is one finding: fingerprints, and the merging of findings and of reports.
#pragma once

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Fingerprints the findings that have none, folds those from the same source lines into one with a
// count, drops hazards that became a real deadlock, and puts errors first.
void Consolidate(Report& report);

// Adds the count and the tests of another instance of the same bug.
void CountTowards(Finding& first, const Finding& repeat);

// Moves everything in `addition` into `report`, without consolidating.
void Append(Report& report, Report addition);

// Equal for findings of one kind from the same source lines.
std::string IdentityOf(const Snapshot& snapshot, const Finding& finding);

// The same for as long as the same actors are in the same waits.
std::string OccurrenceOf(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
