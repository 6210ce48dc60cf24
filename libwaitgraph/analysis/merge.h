// One bug is one finding: the merging of findings and of reports.
#pragma once

#include "libwaitgraph/analysis/identity.h"
#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Grades and fingerprints the findings that are new, folds those of one bug into one with a count,
// drops hazards that became a real deadlock, puts errors first and sets the hints apart.
void Consolidate(Report& report);

// Adds the count, the tests and the fingerprints of another instance of the same bug.
void CountTowards(Finding& first, const Finding& repeat);

// Each look at a process lists its other threads. This keeps the latest of each, unless a hang that
// another look has found explains it.
void KeepLatestChains(Report& report);

// Keeps each order once.
void AppendHierarchy(Report& report, const Report& addition);

void AddProgram(WatchSummary& watched, const std::string& program);

// Moves everything in `addition` into `report`, without consolidating.
void Append(Report& report, Report addition);

}  // namespace waitgraph
