// The files that are loaded, read without any of the loader's locks.
#pragma once

#include <link.h>

#include <cstdint>
#include <string_view>

#include "interpose/abi/ledger.h"
#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

// Keeps other threads' dlclose calls from freeing the loader's list while it is read.
class LoadedObjects {
 public:
  LoadedObjects();
  ~LoadedObjects();
  LoadedObjects(const LoadedObjects&) = delete;
  LoadedObjects& operator=(const LoadedObjects&) = delete;

  // The main program. Null while another thread is changing the list.
  const link_map* first() const { return first_; }

 private:
  const link_map* first_ = nullptr;
};

// Bracket a dlclose.
void BeginUnload();
void EndUnload();

// Forgets the readers and unloaders that a fork left behind.
void ResetLoaderUse();

// Changes whenever a library may have been unloaded.
extern WG_HIDDEN uint32_t unload_count;
WG_INLINE uint32_t UnloadCount() { return Load(unload_count); }

// Its addresses and build-id. Its `end` is 0 if its headers cannot be found.
ledger::Module DescribeObject(const link_map& object);

// The result is in one buffer for all callers, which spares small stacks.
std::string_view AbsolutePath(const link_map& object);

// The shim's own file, as the loader names it.
const char* ShimPath();

}  // namespace waitgraph::shim
