// Where debug files are looked for, and how much of one is worth reading.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace waitgraph {

struct DebugFileSettings {
  std::vector<std::string> directories;     // Absolute.
  uint64_t max_inflated_size = UINT64_MAX;  // libdw inflates all of a file's DWARF at once.
  uint64_t kept_for = 0;  // A file that has been read stays open for this many more symbolizers.
};

// Like libdw's own DEBUGINFOD_URLS, these hold for the whole process. Set them before it has
// threads.
DebugFileSettings& DebugFiles();

// A file of this build that has the section: from under .build-id in those directories or in
// `root`'s /usr/lib/debug, or else with any name anywhere in the directories. Empty if none.
std::string FindByBuildId(const std::string& build_id, const char* section,
                          const std::string& root);

}  // namespace waitgraph
