#include "interpose/platform/loader.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>

#include <algorithm>
#include <climits>

#include "interpose/platform/libc.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {

uint32_t unload_count;

namespace {

using ledger::Module;

int readers;
int unloaders;
thread_local int own_unloads;

Copied CopyEntry(uint64_t entry, ForeignMemory::Way way, link_map& map) {
  if (way == ForeignMemory::kSafely) return CopySafely(&map, entry, sizeof(map));
  map = *At<link_map>(entry);
  return Copied::kAll;
}

void ReadBuildId(const Elf64_Phdr& segment, ForeignMemory& memory, Module& module) {
  const auto padded = [&](uint64_t size) { return RoundUp(size, segment.p_align == 8 ? 8 : 4); };
  const uint64_t end = module.bias + segment.p_vaddr + segment.p_memsz;
  for (uint64_t at = module.bias + segment.p_vaddr;
       at + sizeof(Elf64_Nhdr) <= end && !memory.has_failed();) {
    const auto note = memory.Read<Elf64_Nhdr>(at);
    const uint64_t body = at + padded(sizeof(Elf64_Nhdr) + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
        note.n_descsz <= sizeof(module.build_id) && body + note.n_descsz <= end) {
      for (size_t i = 0; i < note.n_descsz; ++i)
        module.build_id[i] = memory.Read<uint8_t>(body + i);
      module.build_id_size = static_cast<uint16_t>(note.n_descsz);
    }
    at = body + padded(note.n_descsz);
  }
}

}  // namespace

bool IsMainProgram(const LoadedObject& object) { return object.map.l_prev == nullptr; }

bool IsUnchanged(const LoadedObject& object) {
  link_map now{};
  const link_map& was = object.map;
  return CopyEntry(object.entry, object.way, now) == Copied::kAll && now.l_addr == was.l_addr &&
         now.l_name == was.l_name && now.l_ld == was.l_ld && now.l_next == was.l_next &&
         now.l_prev == was.l_prev;
}

const LoadedObject* LoaderWalk::Next() {
  const r_debug& loader = libc::Loader();
  const uint64_t previous = object_.entry;
  const uint64_t entry = AsWord(previous == 0 ? loader.r_map : object_.map.l_next);
  if (entry == 0 || result_ != Copied::kAll) return nullptr;
  // The loader is among the files that came with the program, and later ones are appended.
  object_.is_permanent =
      previous == 0 || (object_.is_permanent && object_.map.l_addr != loader.r_ldbase);
  object_.way = object_.is_permanent ? ForeignMemory::kDirectly : way_;
  object_.entry = entry;
  result_ = CopyEntry(entry, object_.way, object_.map);
  // This also ends any cycle among freed entries.
  if (result_ == Copied::kAll && AsWord(object_.map.l_prev) != previous) {
    result_ = Copied::kUnreadable;
  }
  return result_ == Copied::kAll ? &object_ : nullptr;
}

UnloadPause::UnloadPause() { Add(readers, 1); }

UnloadPause::~UnloadPause() { Add(readers, -1); }

bool UnloadPause::IsLoaderAtRest() {
  return Load(unloaders) == own_unloads && Load(libc::Loader().r_state) == r_debug::RT_CONSISTENT;
}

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

ProgramHeaders HeadersOf(const LoadedObject& object, ForeignMemory& memory) {
  if (IsMainProgram(object)) return {getauxval(AT_PHDR), getauxval(AT_PHNUM)};
  // A library's header is at its bias if it was linked at 0. Any other has its dynamic section too
  // far from there, or no bias at all.
  const uint64_t base = object.map.l_addr;
  if (object.way == ForeignMemory::kDirectly) {
    uint32_t magic = 0;
    constexpr uint64_t kLargestFile = uint64_t{1} << 32;
    if (base == 0 || AsWord(object.map.l_ld) - base > kLargestFile ||
        CopySafely(&magic, base, sizeof(magic)) == Copied::kUnreadable) {
      return {};
    }
  }
  const auto header = memory.Read<Elf64_Ehdr>(base);
  if (__builtin_memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phoff > kPageSize ||
      header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > kPageSize) {
    return {};
  }
  return {base + header.e_phoff, header.e_phnum};
}

Module DescribeObject(const LoadedObject& object) {
  ForeignMemory memory(object.way);
  Module module{};
  module.bias = object.map.l_addr;
  module.start = module.text_start = UINT64_MAX;
  const ProgramHeaders headers = HeadersOf(object, memory);
  for (size_t i = 0; i < headers.count; ++i) {
    const auto segment = memory.Read<Elf64_Phdr>(headers.address + i * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_NOTE) ReadBuildId(segment, memory, module);
    if (segment.p_type != PT_LOAD) continue;
    const uint64_t start = module.bias + segment.p_vaddr;
    module.start = std::min(module.start, start / kPageSize * kPageSize);
    module.end = std::max(module.end, start + segment.p_memsz);
    if ((segment.p_flags & PF_X) == 0) continue;
    module.text_start = std::min(module.text_start, start);
    module.text_end = std::max(module.text_end, start + segment.p_memsz);
  }
  return memory.has_failed() ? Module{} : module;
}

std::string_view AbsolutePath(const LoadedObject& object) {
  static char path[2 * PATH_MAX];
  if (IsMainProgram(object)) {
    const long size = Sys(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX);
    if (size > 0) return {path, AsWord(size)};
  }
  const uint64_t source = IsMainProgram(object) ? getauxval(AT_EXECFN) : AsWord(object.map.l_name);
  ForeignMemory memory(object.way);
  char* const copy = path + PATH_MAX;
  size_t length = 0;
  while (length < PATH_MAX && (copy[length] = memory.Read<char>(source + length)) != '\0') ++length;
  const std::string_view name(copy, length);
  if (name.starts_with('/') || name.find('/') == name.npos) return name;
  const long size = Sys(SYS_getcwd, path, PATH_MAX - 1);
  if (size <= 0) return name;
  path[size - 1] = '/';
  return {path, std::copy(name.begin(), name.end(), path + size)};
}

const char* ShimPath() {
  LoaderWalk walk(ForeignMemory::kSafely);
  while (const LoadedObject* object = walk.Next()) {
    if (IsShim(*object)) return object->map.l_name;
  }
  return "";
}

}  // namespace waitgraph::shim
