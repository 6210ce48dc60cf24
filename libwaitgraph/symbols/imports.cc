#include "libwaitgraph/symbols/imports.h"

#include <gelf.h>

namespace waitgraph {

Imports ReadImports(Elf* elf) {
  Imports imports;
  for (Elf_Scn* section = nullptr;
       elf != nullptr && (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_RELA) continue;
    Elf_Scn* table = elf_getscn(elf, header.sh_link);
    if (gelf_getshdr(table, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* relocations = elf_getdata(section, nullptr);
    Elf_Data* symbols = elf_getdata(table, nullptr);
    GElf_Rela relocation{};
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; ++i) {
      GElf_Sym symbol{};
      const auto index = static_cast<int>(GELF_R_SYM(relocation.r_info));
      if (index == 0 || gelf_getsym(symbols, index, &symbol) == nullptr) continue;
      if (const char* name = elf_strptr(elf, header.sh_link, symbol.st_name))
        imports[relocation.r_offset] = name;
    }
  }
  return imports;
}

}  // namespace waitgraph
