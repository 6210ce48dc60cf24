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

  // Calls visit(name, place) for each place where the loader puts what it finds for a symbol. For
  // these three, the file must be one that is read directly.
  template <typename Visit>
  void ForEachReference(Visit visit) {
    const auto any = [](const Elf64_Sym& /*symbol*/) { return true; };
    VisitRelocations(relocations_, relocations_size_, relative_count_, any, visit);
    VisitRelocations(call_relocations_, call_relocations_size_, 0, any, visit);
  }

  // Calls visit(name) for each function that the file defines.
  template <typename Visit>
  void ForEachExport(Visit visit) {
    for (uint32_t index = 0, count = CountSymbols(); index < count; ++index) {
      const Elf64_Sym& symbol = At<Elf64_Sym>(symbols_)[index];
      if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
        visit(At<const char>(names_ + symbol.st_name));
    }
  }

  template <typename Visit>
  void ForEachWeakReference(Visit visit) {
    const auto is_weak = [](const Elf64_Sym& symbol) {
      return symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_WEAK;
    };
    VisitRelocations(relocations_, relocations_size_, relative_count_, is_weak, visit);
  }

 private:
  template <typename Predicate, typename Visit>
  void VisitRelocations(uint64_t table, uint64_t size, uint64_t first, Predicate counts,
                        Visit visit) {
    for (uint64_t i = first; i < size / sizeof(Elf64_Rela); ++i) {
      const Elf64_Rela& relocation = At<Elf64_Rela>(table)[i];
      const Elf64_Sym& symbol = At<Elf64_Sym>(symbols_)[ELF64_R_SYM(relocation.r_info)];
      if (counts(symbol))
        visit(At<const char>(names_ + symbol.st_name), bias_ + relocation.r_offset);
    }
  }

  uint32_t CountSymbols();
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
  uint64_t call_relocations_ = 0;
  uint64_t call_relocations_size_ = 0;
};

}  // namespace waitgraph::shim
