#include "interpose/core/modules.h"

#include <algorithm>
#include <utility>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"

namespace waitgraph::shim {

uint32_t listing_count;

namespace {

using ledger::Module;

const ThreadState* lister;  // One thread at a time, as AbsolutePath needs.
const Module* main_program;
// Around the code of every other file that has been listed.
uint64_t libraries_start = UINT64_MAX;
uint64_t libraries_end;
// As they were at the last listing. New files are appended, so the list is the same while these
// are.
LoadedObject last_listed;
uint32_t listed_unloads;
bool is_refused;

// Records that have left the list, for when their file comes back to the same place.
Module* spare_modules[64];

bool IsSameFile(const Module& one, const Module& other) {
  return one.start == other.start && one.end == other.end &&
         std::ranges::equal(one.build_id, other.build_id);
}

bool ShareAddresses(const Module& one, const Module& other) {
  return one.start < other.end && other.start < one.end;
}

bool IsListed(const Module& loaded) {
  for (uint64_t at = LedgerRoot().modules; at != 0; at = At<Module>(at)->next) {
    if (ShareAddresses(*At<Module>(at), loaded)) return IsSameFile(*At<Module>(at), loaded);
  }
  return false;
}

// A file that `newest` has replaced explains nothing if no site was saved while it was there.
// Without it, the list stays short however often plugins take each other's place.
void UnlistReplaced(Module& newest) {
  for (Module* kept = &newest; kept->next != 0;) {
    auto* old = At<Module>(kept->next);
    if (old->first_site != newest.first_site) return;
    if (!ShareAddresses(*old, newest)) {
      kept = old;
      continue;
    }
    Store(kept->next, old->next);
    Module** const room = std::ranges::find(spare_modules, nullptr);
    if (room != std::end(spare_modules)) *room = old;
  }
}

Module* RecordOf(const Module& loaded, std::string_view path) {
  for (Module*& spare : spare_modules) {
    if (spare != nullptr && IsSameFile(*spare, loaded) && PathOf(*spare) == path)
      return std::exchange(spare, nullptr);
  }
  auto* module = NewRecord<Module>(Purpose::kHistory, path.size());
  if (module == nullptr) return nullptr;
  *module = loaded;
  module->path_size = static_cast<uint16_t>(path.size());
  std::ranges::copy(path, reinterpret_cast<char*>(module + 1));
  return module;
}

// Returns false if the file went away meanwhile.
bool ListModule(const LoadedObject& object) {
  const Module loaded = DescribeObject(object);
  if (loaded.end == 0) return IsUnchanged(object);
  if (IsListed(loaded)) return true;
  const std::string_view path = AbsolutePath(object);
  if (!IsUnchanged(object)) return false;
  Module* module = RecordOf(loaded, path);
  if (module == nullptr) return true;
  module->first_site = NextSiteId();
  Publish(LedgerRoot().modules, *module);
  UnlistReplaced(*module);
  if (IsMainProgram(object)) {
    main_program = module;
  } else {
    Store(libraries_start, std::min(libraries_start, module->text_start));
    Store(libraries_end, std::max(libraries_end, module->text_end));
  }
  Add(listing_count, 1);
  return true;
}

void ListAllModules(ForeignMemory::Way way) {
  listed_unloads = UnloadCount();
  last_listed = {};
  LoadedObject last;
  LoaderWalk walk(way);
  while (const LoadedObject* object = walk.Next()) {
    const bool is_listed = object->is_permanent && FindModule(AsWord(object->map.l_ld)) != nullptr;
    if (!is_listed && !ListModule(*object)) return;
    last = *object;
  }
  is_refused = walk.result() == Copied::kRefused;
  if (walk.result() == Copied::kAll) last_listed = last;
}

void ListNewModules() {
  if (!CompareAndSwap(lister, nullptr, &thread_state)) return;
  // With no other thread, nothing can go away while it is read.
  const bool is_alone = libc::IsOnlyThread() && UnloadPause::IsLoaderAtRest();
  if (!last_listed.is_permanent) last_listed.way = ForeignMemory::kSafely;
  if (last_listed.entry == 0 || listed_unloads != UnloadCount() || !IsUnchanged(last_listed)) {
    ListAllModules(is_alone ? ForeignMemory::kDirectly : ForeignMemory::kSafely);
  }
  Store(lister, nullptr);
}

}  // namespace

void ResetModules() {
  ResetLoaderUse();
  last_listed = {};
  lister = nullptr;
  main_program = nullptr;
  std::ranges::fill(spare_modules, nullptr);
  ListNewModules();
}

void UpdateModules(const Recording& /*recording*/) { ListNewModules(); }

const Module* ModuleOfSlowly(const Recording& recording, uint64_t address) {
  ThreadState& thread = recording.thread();
  const Module* module =
      thread.recent_module_unloads == UnloadCount() ? FindModule(address) : nullptr;
  if (module == nullptr) {
    thread.recent_module_unloads = UnloadCount();
    ListNewModules();
    module = FindModule(address);
    if (module == nullptr && Load(is_refused)) NoteGap(ledger::Gap::kUnlistedModules);
  }
  return thread.recent_module = module;
}

void AbandonListing(const Recording& recording) {
  if (Load(lister) != &recording.thread()) return;
  last_listed = {};
  Store(lister, nullptr);
}

const Module* FindModule(uint64_t address) {
  for (uint64_t at = Load(LedgerRoot().modules); at != 0; at = At<Module>(at)->next) {
    const Module* module = At<Module>(at);
    if (address >= module->start && address < module->end) return module;
  }
  return nullptr;
}

bool IsInLibrary(const Recording& recording, uint64_t address, std::string_view part) {
  const Module* module = ModuleOf(recording, address);
  return module != nullptr && PathOf(*module).find(part) != std::string_view::npos;
}

bool IsInMainProgramText(uint64_t address) {
  return main_program != nullptr && IsInText(*main_program, address);
}

bool IsCode(uint64_t address) {
  if (IsInMainProgramText(address)) return true;
  const bool may_be_in_library = address >= Load(libraries_start) && address < Load(libraries_end);
  const Module* module = may_be_in_library ? FindModule(address) : nullptr;
  return module != nullptr && IsInText(*module, address);
}

}  // namespace waitgraph::shim
