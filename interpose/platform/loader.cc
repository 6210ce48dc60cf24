#include "interpose/platform/loader.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>
#include <span>

#include "interpose/platform/libc.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

uint32_t unload_count;

namespace {

using ledger::Module;
using ProgramHeaders = std::span<const Elf64_Phdr>;

int readers;
int unloaders;
thread_local int own_unloads;

bool IsMainProgram(const link_map& object) { return &object == libc::FirstLoadedObject(); }

ProgramHeaders HeadersOf(const link_map& object) {
  if (IsMainProgram(object)) return {At<Elf64_Phdr>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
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
  const auto padded = [&](uint64_t size) { return RoundUp(size, segment.p_align == 8 ? 8 : 4); };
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

}  // namespace

LoadedObjects::LoadedObjects() {
  Add(readers, 1);
  if (Load(unloaders) == own_unloads && libc::IsLoaderAtRest()) {
    first_ = libc::FirstLoadedObject();
  }
}

LoadedObjects::~LoadedObjects() { Add(readers, -1); }

void BeginUnload() {
  ++own_unloads;
  Add(unloaders, 1);
  YieldUntil([] { return Load(readers) <= 0; });
}

void EndUnload() {
  Add(unload_count, 1);
  Add(unloaders, -1);
  --own_unloads;
}

void ResetLoaderUse() {
  readers = 0;
  unloaders = own_unloads;
}

Module DescribeObject(const link_map& object) {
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

std::string_view AbsolutePath(const link_map& object) {
  static char path[2 * PATH_MAX];
  if (IsMainProgram(object)) {
    const long size = Sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX);
    if (size > 0) return {path, AsWord(size)};
  }
  const std::string_view name =
      IsMainProgram(object) ? At<const char>(getauxval(AT_EXECFN)) : object.l_name;
  if (name.starts_with('/') || name.find('/') == name.npos || name.size() > PATH_MAX) return name;
  const long size = Sys(SYS_getcwd, path, PATH_MAX);
  if (size <= 0) return name;
  path[size - 1] = '/';
  return {path, std::copy(name.begin(), name.end(), path + size)};
}

const char* ShimPath() {
  for (const link_map* object = libc::FirstLoadedObject(); object != nullptr;
       object = object->l_next) {
    if (object->l_ld == _DYNAMIC) return object->l_name;
  }
  return "";
}

}  // namespace waitgraph::shim
