#include "interpose/platform/late.h"

#include "interpose/platform/symbol_table.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

using Way = ForeignMemory::Way;

struct Lookup {
  LateSymbol symbol;
  Copied result = Copied::kAll;
};

// The first definition in a file that `is_candidate`.
template <typename Predicate>
Lookup SearchFiles(Way way, const char* name, Predicate is_candidate) {
  LoaderWalk walk(way);
  while (const LoadedObject* object = walk.Next()) {
    if (void* address = is_candidate(*object) ? SymbolTable(*object).Find(name) : nullptr) {
      const bool is_sound = object->is_permanent || IsUnchanged(*object);
      return {{address, object->is_permanent, *object},
              is_sound ? Copied::kAll : Copied::kUnreadable};
    }
  }
  return {{}, walk.result()};
}

Lookup SearchAfterShim(Way way, const char* name) {
  bool is_past_shim = false;
  return SearchFiles(way, name, [&](const LoadedObject& object) {
    is_past_shim |= IsShim(object);
    return is_past_shim && !IsShim(object);
  });
}

Lookup SearchLinked(Way way, const char* name, uint64_t pc) {
  // An object's dynamic section lies after its code, so the nearest one above `pc` is its own.
  LoadedObject caller;
  LoaderWalk walk(way);
  while (const LoadedObject* object = walk.Next()) {
    const Elf64_Dyn* dynamic = object->map.l_ld;
    if (AsWord(dynamic) > pc && (caller.entry == 0 || dynamic < caller.map.l_ld)) caller = *object;
  }
  if (walk.result() != Copied::kAll) return {{}, walk.result()};
  SymbolTable callers(caller);
  const Lookup linked = SearchFiles(way, name, [&](const LoadedObject& object) {
    if (caller.entry == 0 || IsShim(object) || IsMainProgram(object)) return false;
    SymbolTable library(object);
    return object.entry == caller.entry || callers.Needs(library);
  });
  const bool is_final = linked.symbol.address != nullptr || linked.result != Copied::kAll;
  return is_final ? linked : SearchAfterShim(way, name);
}

template <typename Search>
LateSymbol SearchLoadedObjects(Search search) {
  // A freed entry can look like the end of the list, so a miss counts only when it is repeated.
  int misses = 0;
  Lookup lookup;
  YieldUntil([&] {
    lookup = search(ForeignMemory::kSafely);
    if (lookup.result != Copied::kAll) return lookup.result == Copied::kRefused;
    return lookup.symbol.address != nullptr || ++misses == 3;
  });
  if (lookup.result != Copied::kRefused) return lookup.symbol;
  // The program's call must be passed on, so this is the least risk that is left. A thread that
  // never lets the loader rest is stuck in a destructor, where it changes nothing.
  const bool has_searched = YieldUntil([&] {
    const UnloadPause pause;
    if (UnloadPause::IsLoaderAtRest()) lookup = search(ForeignMemory::kDirectly);
    return lookup.result == Copied::kAll;
  });
  return has_searched ? lookup.symbol : search(ForeignMemory::kDirectly).symbol;
}

}  // namespace

LateSymbol FindLateSymbol(const char* name) {
  return SearchLoadedObjects([&](Way way) { return SearchAfterShim(way, name); });
}

void* FindLinkedSymbol(const char* name, uint64_t pc) {
  return SearchLoadedObjects([&](Way way) { return SearchLinked(way, name, pc); }).address;
}

bool IsDefinedOutsideShim(const char* name) {
  const auto is_other = [](const LoadedObject& object) { return !IsShim(object); };
  const auto search = [&](Way way) { return SearchFiles(way, name, is_other); };
  return SearchLoadedObjects(search).address != nullptr;
}

}  // namespace waitgraph::shim
