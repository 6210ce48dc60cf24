// The ledger's list of loaded files.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

// Forgets the list that a forked child inherited, and lists what is loaded now.
void ResetModules();

// Lists files that were loaded since the last call.
void UpdateModules(const Recording& recording);

// The listed file that holds `address`, or null.
const ledger::Module* FindModule(uint64_t address);

inline std::string_view PathOf(const ledger::Module& module) {
  return {reinterpret_cast<const char*>(&module + 1), module.path_size};
}

// Whether the file that holds `address` has `part` in its path.
bool IsInLibrary(const Recording& recording, uint64_t address, std::string_view part);

bool IsInMainProgramText(uint64_t address);

}  // namespace waitgraph::shim
