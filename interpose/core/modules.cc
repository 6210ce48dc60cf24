#include "interpose/core/modules.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/platform/loader.h"

namespace waitgraph::shim {
namespace {

using ledger::Module;

uint64_t listed_signature;
bool is_listing;  // One thread at a time, as AbsolutePath needs.
const Module* main_program;

// Returns null unless the file is new.
const Module* ListModule(const link_map& object) {
  const Module loaded = DescribeObject(object);
  if (loaded.end == 0) return nullptr;
  const Module* known = FindModule(loaded.start);
  if (known != nullptr && known->start == loaded.start && known->end == loaded.end &&
      std::ranges::equal(known->build_id, loaded.build_id)) {
    return nullptr;
  }
  const std::string_view path = AbsolutePath(object);
  auto* module = NewRecord<Module>(Purpose::kHistory, path.size());
  if (module == nullptr) return nullptr;
  *module = loaded;
  module->first_site = NextSiteId();
  module->path_size = static_cast<uint16_t>(path.size());
  std::ranges::copy(path, reinterpret_cast<char*>(module + 1));
  Publish(LedgerRoot().modules, *module);
  return module;
}

void ListNewModules() {
  const LoadedObjects objects;
  if (objects.first() == nullptr) return;
  uint64_t signature = UnloadCount();
  for (const link_map* object = objects.first(); object != nullptr; object = object->l_next) {
    signature = Mix(signature, object->l_addr + 1);
  }
  if (signature == Load(listed_signature) || !CompareAndSwap(is_listing, false, true)) return;
  for (const link_map* object = objects.first(); object != nullptr; object = object->l_next) {
    const Module* module = ListModule(*object);
    if (module != nullptr && object == objects.first()) main_program = module;
  }
  Store(listed_signature, signature);
  Store(is_listing, false);
}

}  // namespace

void ResetModules() {
  ResetLoaderUse();
  listed_signature = 0;
  is_listing = false;
  main_program = nullptr;
  ListNewModules();
}

void UpdateModules(const Recording& /*recording*/) { ListNewModules(); }

const Module* FindModule(uint64_t address) {
  for (uint64_t at = Load(LedgerRoot().modules); at != 0; at = At<Module>(at)->next) {
    const Module* module = At<Module>(at);
    if (address >= module->start && address < module->end) return module;
  }
  return nullptr;
}

bool IsInLibrary(const Recording& recording, uint64_t address, std::string_view part) {
  UpdateModules(recording);
  const Module* module = FindModule(address);
  return module != nullptr && PathOf(*module).find(part) != std::string_view::npos;
}

bool IsInMainProgramText(uint64_t address) {
  return main_program != nullptr && address >= main_program->text_start &&
         address < main_program->text_end;
}

}  // namespace waitgraph::shim
