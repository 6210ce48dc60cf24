#include "interpose/platform/optional.h"

#include <sys/auxv.h>

#include "interpose/platform/late.h"
#include "interpose/platform/libc.h"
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

// The loader makes the whole pages of the RELRO segment read-only once it has filled them.
void ClearReference(const LoadedObject& object, uint64_t place) {
  const uint64_t page_size = getauxval(AT_PAGESZ);
  const uint64_t page = place / page_size * page_size;
  bool is_data = false;
  bool is_sealed = false;
  ForeignMemory memory(object.way);
  const ProgramHeaders headers = HeadersOf(object, memory);
  for (size_t i = 0; i < headers.count; ++i) {
    const Elf64_Phdr& segment = At<Elf64_Phdr>(headers.address)[i];
    const uint64_t start = object.map.l_addr + segment.p_vaddr;
    const uint64_t end = start + segment.p_memsz;
    is_data |= segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_W) && place >= start &&
               place < end;
    is_sealed |=
        segment.p_type == PT_GNU_RELRO && page + page_size > start && page + page_size <= end;
  }
  if (!is_data) return;
  if (is_sealed && Sys(SYS_mprotect, page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  Store(*At<uint64_t>(place), 0);
  if (is_sealed) Sys(SYS_mprotect, page, page_size, PROT_READ);
}

void HideFrom(const LoadedObject& object) {
  // Two threads would seal a page under each other.
  static bool is_clearing;
  SymbolTable(object).ForEachWeakReference([&](const char* name, uint64_t place) {
    const bool is_ours = place % sizeof(uint64_t) == 0 && IsFrameworkWrapper(*At<uint64_t>(place));
    if (!is_ours || IsDefinedOutsideShim(name)) return;
    if (!YieldUntil([] { return CompareAndSwap(is_clearing, false, true); })) return;
    ClearReference(object, place);
    Store(is_clearing, false);
  });
}

}  // namespace

bool IsAbsentFunction(const char* name) {
  LoaderWalk walk(ForeignMemory::kSafely);
  const LoadedObject* object = walk.Next();
  while (object != nullptr && !IsShim(*object)) object = walk.Next();
  return object != nullptr && IsFrameworkWrapper(AsWord(SymbolTable(*object).Find(name))) &&
         !IsDefinedOutsideShim(name);
}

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
