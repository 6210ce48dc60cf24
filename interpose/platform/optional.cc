#include "interpose/platform/optional.h"

#include "interpose/platform/late.h"
#include "interpose/platform/libc.h"
#include "interpose/platform/references.h"
#include "interpose/platform/symbol_table.h"
#include "interpose/platform/sys.h"

extern "C" {
extern WG_HIDDEN const char first_framework_wrapper[] asm("__start_waitgraph_frameworks")
    __attribute__((weak));
extern WG_HIDDEN const char end_of_framework_wrappers[] asm("__stop_waitgraph_frameworks")
    __attribute__((weak));
}

namespace waitgraph::shim {
namespace {

bool IsFrameworkWrapper(uint64_t address) {
  return address >= AsWord(&first_framework_wrapper) &&
         address < AsWord(&end_of_framework_wrappers);
}

void HideFrom(const LoadedObject& object) {
  // Two threads would seal a page under each other.
  static bool is_clearing;
  SymbolTable(object).ForEachWeakReference([&](const char* name, uint64_t place) {
    const bool is_ours = place % sizeof(uint64_t) == 0 && IsFrameworkWrapper(*At<uint64_t>(place));
    if (!is_ours || IsDefinedOutsideShim(name)) return;
    if (!YieldUntil([] { return CompareAndSwap(is_clearing, false, true); })) return;
    Rebind(object, place, 0);
    Store(is_clearing, false);
  });
}

}  // namespace

bool IsWrapped(const char* name) {
  LoaderWalk walk(ForeignMemory::kSafely);
  const LoadedObject* object = walk.Next();
  while (object != nullptr && !IsShim(*object)) object = walk.Next();
  return object != nullptr && IsFrameworkWrapper(AsWord(SymbolTable(*object).Find(name)));
}

bool IsAbsentFunction(const char* name) { return IsWrapped(name) && !IsDefinedOutsideShim(name); }

void HideAbsentFunctions() {
  LoaderWalk walk(libc::IsOnlyThread() ? ForeignMemory::kDirectly : ForeignMemory::kSafely);
  while (const LoadedObject* object = walk.Next()) {
    if (object->way == ForeignMemory::kDirectly) HideFrom(*object);
  }
}

void HideAbsentFunctionsFrom(void* handle) {
  // Loaders of large interfaces ask a few libraries for thousands of names.
  static uint64_t done[64];
  const uint64_t key = Mix(Mix(0, AsWord(handle)), UnloadCount());
  if (Load(done[key >> 58]) == key) return;
  // Another library's dlopen wrapper may give out handles that are no entries of the loader's.
  ForeignMemory memory(ForeignMemory::kSafely);
  const auto map = memory.Read<link_map>(AsWord(handle));
  if (memory.Read<link_map>(AsWord(map.l_prev)).l_next == handle) {
    HideFrom({.entry = AsWord(handle), .map = map, .way = ForeignMemory::kDirectly});
  }
  Store(done[key >> 58], key);
}

}  // namespace waitgraph::shim
