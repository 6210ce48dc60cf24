#include "libwaitgraph/symbols/elf_image.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxSegments = 256;
constexpr size_t kMaxRebuiltSize = size_t{512} << 20;

struct Layout {
  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments;
  uint64_t bias = 0;
};

std::optional<Layout> ReadLayout(const Memory& memory, Address start) {
  const auto header = memory.Read<Elf64_Ehdr>(start);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > kMaxSegments) {
    return std::nullopt;
  }
  Layout layout{*header, memory.ReadArray<Elf64_Phdr>(start + header->e_phoff, header->e_phnum)};
  const auto first = std::ranges::find(layout.segments, PT_LOAD, &Elf64_Phdr::p_type);
  if (first == layout.segments.end()) return std::nullopt;
  layout.bias = Raw(start) - first->p_vaddr / kPageSize * kPageSize;
  return layout;
}

std::string FindBuildId(const Memory& memory, const Layout& layout, const Elf64_Phdr& notes) {
  const uint64_t unit = notes.p_align == 8 ? 8 : 4;
  const auto padded = [unit](uint64_t size) { return (size + unit - 1) / unit * unit; };
  const Address start{layout.bias + notes.p_vaddr};
  for (uint64_t offset = 0; offset < std::min(notes.p_memsz, kPageSize);) {
    const auto note = memory.Read<Elf64_Nhdr>(start + offset);
    if (!note) break;
    offset += padded(sizeof(Elf64_Nhdr) + note->n_namesz);
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
        note->n_descsz <= 64) {
      const std::vector<char> id = memory.ReadArray<char>(start + offset, note->n_descsz);
      return {id.begin(), id.end()};
    }
    offset += padded(note->n_descsz);
  }
  return "";
}

}  // namespace

UniqueElf OpenElf(int fd) {
  elf_version(EV_CURRENT);
  UniqueElf elf(elf_begin(fd, ELF_C_READ_MMAP, nullptr));
  return elf != nullptr && elf_kind(elf.get()) == ELF_K_ELF ? std::move(elf) : nullptr;
}

std::optional<Module> ReadLoadedModule(const Memory& memory, Address start) {
  const std::optional<Layout> layout = ReadLayout(memory, start);
  if (!layout) return std::nullopt;
  Module module{.start = start, .end = start};
  for (const Elf64_Phdr& segment : layout->segments) {
    if (segment.p_type == PT_LOAD) {
      module.end = std::max(module.end, Address{layout->bias + segment.p_vaddr + segment.p_memsz});
    } else if (segment.p_type == PT_NOTE && module.build_id.empty()) {
      module.build_id = FindBuildId(memory, *layout, segment);
    }
  }
  return module;
}

std::optional<Module> ReadModuleFile(const std::string& path, Address start) {
  const UniqueFd fd = OpenRegularFile(path);
  std::vector<std::byte> page(kPageSize);
  if (!fd || read(fd.get(), page.data(), page.size()) <= 0) return std::nullopt;
  return ReadLoadedModule(CopiedMemory(start, std::move(page)), start);
}

std::vector<char> RebuildFile(const Memory& memory, Address start) {
  std::optional<Layout> layout = ReadLayout(memory, start);
  if (!layout) return {};
  std::vector<char> file;
  for (const Elf64_Phdr& segment : layout->segments) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_offset > kMaxRebuiltSize || segment.p_filesz > kMaxRebuiltSize) return {};
    file.resize(std::max<size_t>(file.size(), segment.p_offset + segment.p_filesz));
    const auto into =
        std::as_writable_bytes(std::span(file).subspan(segment.p_offset, segment.p_filesz));
    if (memory.ReadSome(Address{layout->bias + segment.p_vaddr}, into) != into.size()) return {};
  }
  if (file.size() < sizeof(Elf64_Ehdr)) return {};
  // Section headers are not loaded.
  layout->header.e_shoff = 0;
  layout->header.e_shnum = layout->header.e_shstrndx = 0;
  std::memcpy(file.data(), &layout->header, sizeof(Elf64_Ehdr));
  return file;
}

std::string BuildIdOf(Elf* elf) {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
  return size > 0 ? std::string(static_cast<const char*>(bytes), static_cast<size_t>(size)) : "";
}

bool HasContents(Elf* elf, std::string_view name) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
    const char* own = elf_strptr(elf, names, header.sh_name);
    if (own != nullptr && own == name) return true;
  }
  return false;
}

uint64_t InflatedSize(Elf* elf) {
  uint64_t size = 0;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (GElf_Chdr header; gelf_getchdr(section, &header) != nullptr) size += header.ch_size;
  }
  return size;
}

}  // namespace waitgraph
