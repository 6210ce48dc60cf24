// The files that are loaded, read without any of the loader's locks. A dlopen that fails, or libc's
// own unloading of a module, can unmap a file and free its entry at any moment, and with no notice.
#pragma once

#include <link.h>

#include <cstdint>
#include <string_view>

#include "interpose/abi/ledger.h"
#include "interpose/platform/atomics.h"
#include "interpose/platform/foreign_memory.h"

namespace waitgraph::shim {

// A copy of an entry in the loader's list.
struct LoadedObject {
  uint64_t entry = 0;
  link_map map{};
  bool is_permanent = false;  // It came with the program, so it is never unloaded.
  ForeignMemory::Way way = ForeignMemory::kSafely;  // How to read it.
};

bool IsMainProgram(const LoadedObject& object);
inline bool IsShim(const LoadedObject& object) { return object.map.l_ld == _DYNAMIC; }

// Whether its entry is still as it was copied, which vouches for what was read in between.
bool IsUnchanged(const LoadedObject& object);

// Goes through the list, from the main program on.
class LoaderWalk {
 public:
  // kDirectly also reads files that may be unloaded directly: see UnloadPause.
  explicit LoaderWalk(ForeignMemory::Way way) : way_(way) {}

  // Null at the end, or where the list cannot be read. The next call replaces the object.
  const LoadedObject* Next();

  // kUnreadable if the list changed under the walk.
  Copied result() const { return result_; }

 private:
  ForeignMemory::Way way_;
  LoadedObject object_;
  Copied result_ = Copied::kAll;
};

// For when the kernel will not copy. It keeps other threads' dlclose calls from starting, but
// cannot stop their dlopen calls.
class UnloadPause {
 public:
  UnloadPause();
  ~UnloadPause();
  UnloadPause(const UnloadPause&) = delete;
  UnloadPause& operator=(const UnloadPause&) = delete;

  // False while another thread is changing the list.
  static bool IsLoaderAtRest();
};

// Bracket a dlclose.
void BeginUnload();
void EndUnload();

// Forgets the readers and unloaders that a fork left behind.
void ResetLoaderUse();

// Changes whenever a library may have been unloaded.
extern WG_HIDDEN uint32_t unload_count;
WG_INLINE uint32_t UnloadCount() { return Load(unload_count); }

struct ProgramHeaders {
  uint64_t address = 0;
  size_t count = 0;
};

// None if they cannot be found.
ProgramHeaders HeadersOf(const LoadedObject& object, ForeignMemory& memory);

// Its addresses and build-id. Its `end` is 0 if its headers cannot be read.
ledger::Module DescribeObject(const LoadedObject& object);

// The result is in one buffer for all callers, which spares small stacks.
std::string_view AbsolutePath(const LoadedObject& object);

// The shim's own file, as the loader names it.
const char* ShimPath();

}  // namespace waitgraph::shim
