#include "libwaitgraph/symbols/module_contents.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace waitgraph {

std::optional<Address> FindDefinition(Dwfl_Module* module, std::string_view symbol) {
  const int count = module != nullptr ? dwfl_module_getsymtab(module) : 0;
  for (int i = count > 0 ? dwfl_module_getsymtab_first_global(module) : 0; i < count; ++i) {
    GElf_Sym entry{};
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module, i, &entry, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && entry.st_shndx != SHN_UNDEF && name == symbol) return Address{address};
  }
  return std::nullopt;
}

bool HasSectionNamed(Dwfl_Module* module, std::string_view name) {
  Dwarf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* own = elf_strptr(elf, names, header.sh_name);
    if (own != nullptr && own == name) return true;
  }
  return false;
}

std::string_view ReadOnlyBytesAt(Dwfl_Module* module, Address address) {
  Dwarf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  size_t size = 0;
  const char* bytes = elf != nullptr ? elf_rawfile(elf, &size) : nullptr;
  GElf_Phdr segment{};
  for (int i = 0; bytes != nullptr && gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    const uint64_t offset = Raw(address) - bias - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && offset < segment.p_filesz &&
        segment.p_offset < size && offset < size - segment.p_offset) {
      return std::string_view(bytes, size)
          .substr(segment.p_offset + offset, segment.p_filesz - offset);
    }
  }
  return "";
}

std::optional<Address> StartOfUnwindEntry(Dwfl_Module* module, Address pc) {
  // .eh_frame_hdr, in the one encoding that linkers use.
  struct Header {
    uint8_t version;
    uint8_t encodings[3];
    int32_t tables;
    uint32_t count;
  };
  struct Entry {
    int32_t function;  // From the header.
    int32_t table;
  };
  constexpr uint8_t kEncodings[] = {DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
  Dwarf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module, &bias);
  GElf_Phdr segment{};
  for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; ++i) {
    if (gelf_getphdr(elf, i, &segment) == nullptr) return std::nullopt;
  }
  const Address base{segment.p_vaddr + bias};
  const std::string_view bytes = ReadOnlyBytesAt(module, base);
  Header header{};
  if (bytes.size() < sizeof(header)) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof(header));
  const char* table = bytes.data() + sizeof(header);
  if (!std::ranges::equal(header.encodings, kEncodings) ||
      header.count > (bytes.size() - sizeof(header)) / sizeof(Entry) ||
      reinterpret_cast<uintptr_t>(table) % alignof(Entry) != 0) {
    return std::nullopt;
  }
  const std::span entries(reinterpret_cast<const Entry*>(table), header.count);
  const auto start_of = [&](const Entry& it) { return base + static_cast<uint64_t>(it.function); };
  const auto next = std::ranges::upper_bound(entries, pc, {}, start_of);
  return next != entries.begin() ? std::optional(start_of(next[-1])) : std::nullopt;
}

}  // namespace waitgraph
