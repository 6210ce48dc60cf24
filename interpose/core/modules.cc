#include "interpose/core/modules.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"

namespace waitgraph::shim {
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

// Returns false if the file went away meanwhile.
bool ListModule(const LoadedObject& object) {
  const Module loaded = DescribeObject(object);
  if (loaded.end == 0) return IsUnchanged(object);
  const Module* known = FindModule(loaded.start);
  if (known != nullptr && known->start == loaded.start && known->end == loaded.end &&
      std::ranges::equal(known->build_id, loaded.build_id)) {
    return true;
  }
  const std::string_view path = AbsolutePath(object);
  if (!IsUnchanged(object)) return false;
  auto* module = NewRecord<Module>(Purpose::kHistory, path.size());
  if (module == nullptr) return true;
  *module = loaded;
  module->first_site = NextSiteId();
  module->path_size = static_cast<uint16_t>(path.size());
  std::ranges::copy(path, reinterpret_cast<char*>(module + 1));
  Publish(LedgerRoot().modules, *module);
  if (IsMainProgram(object)) {
    main_program = module;
  } else {
    Store(libraries_start, std::min(libraries_start, module->text_start));
    Store(libraries_end, std::max(libraries_end, module->text_end));
  }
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
