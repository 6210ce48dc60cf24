// What tells one bug from another. Users' baselines hold fingerprints, so those never change.
#pragma once

#include <set>
#include <string>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// The same across runs, and across edits that only move lines.
std::string FingerprintOf(const Snapshot& snapshot, const Finding& finding);

// Equal for findings of one kind from the same source lines, whoever has called that code.
std::string IdentityOf(const Snapshot& snapshot, const Finding& finding);

// The same for as long as the same actors are in the same waits.
std::string OccurrenceOf(const Snapshot& snapshot, const Finding& finding);

// A survey takes for proven what a search of the machine may leave only inferred.
std::string OccurrenceIfProven(const Snapshot& snapshot, Finding finding);

// The source lines of its sites and of their nearest callers.
std::set<std::string> PlacesOf(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
