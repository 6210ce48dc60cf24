#include "interpose/recorder/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>
#include <span>
#include <string_view>

#include "interpose/recorder/arena.h"
#include "interpose/recorder/depot.h"
#include "interpose/recorder/sys.h"

namespace waitgraph::shim {
namespace {

using ledger::Module;
using ProgramHeaders = std::span<const Elf64_Phdr>;

int readers;
int unloaders;
thread_local int own_unloads;
uint32_t unload_count;
uint64_t listed_signature;
bool updating;
const Module* main_program;

// The copy that a program's own `_r_debug` relocation makes is never updated, but its list is.
const link_map* FirstObject() { return _r_debug.r_map; }

ProgramHeaders HeadersOf(const link_map& object) {
  if (&object == FirstObject()) return {At<Elf64_Phdr>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  // A library is linked at 0 unless it was prelinked, so test that the page is there at all.
  unsigned char resident = 0;
  if (Sys(SYS_mincore, object.l_addr, kPageSize, &resident) != 0) return {};
  const auto* header = At<Elf64_Ehdr>(object.l_addr);
  if (__builtin_memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > kPageSize) {
    return {};
  }
  return {At<Elf64_Phdr>(object.l_addr + header->e_phoff), header->e_phnum};
}

void ReadBuildId(const Elf64_Phdr& segment, Module& module) {
  const auto padded = [&](uint64_t size) {
    const uint64_t unit = segment.p_align == 8 ? 8 : 4;
    return (size + unit - 1) / unit * unit;
  };
  const uint64_t end = module.bias + segment.p_vaddr + segment.p_memsz;
  for (uint64_t at = module.bias + segment.p_vaddr; at + sizeof(Elf64_Nhdr) <= end;) {
    const auto* note = At<Elf64_Nhdr>(at);
    const uint64_t body = at + padded(sizeof(Elf64_Nhdr) + note->n_namesz);
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
        note->n_descsz <= sizeof(module.build_id) && body + note->n_descsz <= end) {
      std::copy_n(At<uint8_t>(body), note->n_descsz, module.build_id);
      module.build_id_size = static_cast<uint16_t>(note->n_descsz);
    }
    at = body + padded(note->n_descsz);
  }
}

Module Describe(const link_map& object) {
  Module module{};
  module.bias = object.l_addr;
  module.start = module.text_start = UINT64_MAX;
  for (const Elf64_Phdr& segment : HeadersOf(object)) {
    if (segment.p_type == PT_NOTE) ReadBuildId(segment, module);
    if (segment.p_type != PT_LOAD) continue;
    const uint64_t start = module.bias + segment.p_vaddr;
    module.start = std::min(module.start, start / kPageSize * kPageSize);
    module.end = std::max(module.end, start + segment.p_memsz);
    if ((segment.p_flags & PF_X) == 0) continue;
    module.text_start = std::min(module.text_start, start);
    module.text_end = std::max(module.text_end, start + segment.p_memsz);
  }
  return module;
}

// Only one thread at a time updates the list, so one buffer serves, and small stacks are spared.
std::string_view AbsolutePath(const link_map& object) {
  static char path[2 * PATH_MAX];
  if (&object == FirstObject()) {
    const long size = Sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX);
    if (size > 0) return {path, AsWord(size)};
  }
  const std::string_view name =
      &object == FirstObject() ? At<const char>(getauxval(AT_EXECFN)) : object.l_name;
  if (name.starts_with('/') || name.find('/') == name.npos || name.size() > PATH_MAX) return name;
  const long size = Sys(SYS_getcwd, path, PATH_MAX);
  if (size <= 0) return name;
  path[size - 1] = '/';
  return {path, std::copy(name.begin(), name.end(), path + size)};
}

void List(const link_map& object) {
  const Module loaded = Describe(object);
  if (loaded.end == 0) return;
  const Module* known = FindModule(loaded.start);
  if (known != nullptr && known->start == loaded.start && known->end == loaded.end &&
      std::ranges::equal(known->build_id, loaded.build_id)) {
    return;
  }
  const std::string_view path = AbsolutePath(object);
  auto* module = NewRecord<Module>(Purpose::kHistory, path.size());
  if (module == nullptr) return;
  *module = loaded;
  module->first_site = NextSiteId();
  module->path_size = static_cast<uint16_t>(path.size());
  std::ranges::copy(path, reinterpret_cast<char*>(module + 1));
  Publish(LedgerRoot().modules, *module);
  if (&object == FirstObject()) main_program = module;
}

}  // namespace

LoadedObjects::LoadedObjects() {
  Add(readers, 1);
  if (Load(unloaders) == own_unloads && Load(_r_debug.r_state) == r_debug::RT_CONSISTENT) {
    first_ = FirstObject();
  }
}

LoadedObjects::~LoadedObjects() { Add(readers, -1); }

void BeginUnload() {
  ++own_unloads;
  Add(unloaders, 1);
  for (int i = 0; i < kMaxYields && Load(readers) > 0; ++i) Sys(SYS_sched_yield);
}

void EndUnload() {
  Add(unload_count, 1);
  Add(unloaders, -1);
  --own_unloads;
}

uint32_t UnloadCount() { return Load(unload_count); }

void ResetModules() {
  readers = 0;
  unloaders = own_unloads;
  listed_signature = 0;
  updating = false;
  main_program = nullptr;
  UpdateModules();
}

void UpdateModules() {
  const LoadedObjects objects;
  if (objects.first() == nullptr) return;
  uint64_t signature = UnloadCount();
  for (const link_map* object = objects.first(); object != nullptr; object = object->l_next) {
    signature = Mix(signature, object->l_addr + 1);
  }
  if (signature == Load(listed_signature) || !CompareAndSwap(updating, false, true)) return;
  for (const link_map* object = objects.first(); object != nullptr; object = object->l_next) {
    List(*object);
  }
  Store(listed_signature, signature);
  Store(updating, false);
}

const Module* FindModule(uint64_t address) {
  for (uint64_t at = Load(LedgerRoot().modules); at != 0; at = At<Module>(at)->next) {
    const Module* module = At<Module>(at);
    if (address >= module->start && address < module->end) return module;
  }
  return nullptr;
}

bool IsInLibrary(uint64_t address, std::string_view part) {
  UpdateModules();
  const Module* module = FindModule(address);
  return module != nullptr &&
         std::string_view(reinterpret_cast<const char*>(module + 1), module->path_size)
                 .find(part) != std::string_view::npos;
}

bool IsInMainProgramText(uint64_t address) {
  return main_program != nullptr && address >= main_program->text_start &&
         address < main_program->text_end;
}

const char* ShimPath() {
  for (const link_map* object = FirstObject(); object != nullptr; object = object->l_next) {
    if (object->l_ld == _DYNAMIC) return object->l_name;
  }
  return "";
}

}  // namespace waitgraph::shim
