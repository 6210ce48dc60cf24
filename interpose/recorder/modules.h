// The ledger's list of loaded files, kept without any of the loader's locks.
#pragma once

#include <link.h>

#include <cstdint>
#include <string_view>

#include "interpose/abi/ledger.h"

namespace waitgraph::shim {

// Forgets the list that a forked child inherited, and lists what is loaded now.
void ResetModules();

// Lists files that were loaded since the last call.
void UpdateModules();

// The listed file that holds `address`, or null.
const ledger::Module* FindModule(uint64_t address);

// Whether the file that holds `address` has `part` in its path. Needs an open Recording.
bool IsInLibrary(uint64_t address, std::string_view part);

bool IsInMainProgramText(uint64_t address);

// Changes whenever a library may have been unloaded.
uint32_t UnloadCount();

// The shim's own file, as the loader names it.
const char* ShimPath();

// Keeps other threads' dlclose calls from freeing the loader's list while it is read.
class LoadedObjects {
 public:
  LoadedObjects();
  ~LoadedObjects();
  LoadedObjects(const LoadedObjects&) = delete;
  LoadedObjects& operator=(const LoadedObjects&) = delete;

  // Null while another thread is changing the list.
  const link_map* first() const { return first_; }

 private:
  const link_map* first_ = nullptr;
};

// Bracket a dlclose.
void BeginUnload();
void EndUnload();

}  // namespace waitgraph::shim
