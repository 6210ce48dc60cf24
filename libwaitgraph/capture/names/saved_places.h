// Names and source lines for a snapshot that was saved where they could not be had.
#pragma once

#include <set>
#include <string>

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/process/loaded_files.h"

namespace waitgraph {

// Uses only files whose build ids match. Returns the ids of those that have given source lines.
std::set<std::string> NameSavedPlaces(Snapshot& snapshot, const FileSearch& search,
                                      bool runtime_lines);

}  // namespace waitgraph
