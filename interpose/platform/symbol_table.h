// The dynamic symbols of a loaded file. It calls nothing of libc's, since a sanitizer looks its
// real functions up through the shim before they can be used.
#pragma once

#include <elf.h>

#include <cstdint>

#include "interpose/platform/loader.h"

namespace waitgraph::shim {

class SymbolTable {
 public:
  explicit SymbolTable(const LoadedObject& object);

  // The function that the file defines under that name, or null.
  void* Find(const char* name);

  bool Needs(SymbolTable& library);

  // Calls visit(name, place) for each place where the loader put what it found for a weak
  // reference. The file must be one that is read directly.
  template <typename Visit>
  void ForEachWeakReference(Visit visit) {
    for (uint64_t i = relative_count_; i < relocations_size_ / sizeof(Elf64_Rela); ++i) {
      const Elf64_Rela& relocation = At<Elf64_Rela>(relocations_)[i];
      const Elf64_Sym& symbol = At<Elf64_Sym>(symbols_)[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_WEAK) {
        visit(At<const char>(names_ + symbol.st_name), bias_ + relocation.r_offset);
      }
    }
  }

 private:
  void* FindByGnuHash(const char* name);
  void* Definition(uint32_t index, const char* name);
  uint32_t WordAt(uint64_t table, uint64_t index) {
    return memory_.Read<uint32_t>(table + 4 * index);
  }

  ForeignMemory memory_;
  uint64_t bias_;
  uint64_t dynamic_;
  uint64_t symbols_ = 0;
  uint64_t names_ = 0;
  uint64_t own_name_ = 0;  // From `names_`.
  uint64_t versions_ = 0;
  uint64_t gnu_hash_ = 0;
  uint64_t old_hash_ = 0;
  uint64_t relocations_ = 0;
  uint64_t relocations_size_ = 0;
  uint64_t relative_count_ = 0;  // These come first, and name no symbol.
};

}  // namespace waitgraph::shim
