#include "interpose/platform/symbol_table.h"

namespace waitgraph::shim {

SymbolTable::SymbolTable(const LoadedObject& object)
    : memory_(object.way), bias_(object.map.l_addr), dynamic_(AsWord(object.map.l_ld)) {
  constexpr uint64_t kHighestUserAddress = UINT64_MAX >> 1;
  for (uint64_t at = dynamic_; at != 0; at += sizeof(Elf64_Dyn)) {
    const auto entry = memory_.Read<Elf64_Dyn>(at);
    if (entry.d_tag == DT_NULL) break;
    const uint64_t value = entry.d_un.d_val;
    // The loader adds the bias in place, unless the section is read-only, as the vDSO's is.
    // gVisor's is linked for the top of the address space.
    const uint64_t address = value + (value < bias_ || value > kHighestUserAddress ? bias_ : 0);
    if (entry.d_tag == DT_SYMTAB) symbols_ = address;
    if (entry.d_tag == DT_STRTAB) names_ = address;
    if (entry.d_tag == DT_SONAME) own_name_ = value;
    if (entry.d_tag == DT_VERSYM) versions_ = address;
    if (entry.d_tag == DT_GNU_HASH) gnu_hash_ = address;
    if (entry.d_tag == DT_HASH) old_hash_ = address;
    if (entry.d_tag == DT_RELA) relocations_ = address;
    if (entry.d_tag == DT_RELASZ) relocations_size_ = value;
    if (entry.d_tag == DT_RELACOUNT) relative_count_ = value;
    if (entry.d_tag == DT_JMPREL) call_relocations_ = address;
    if (entry.d_tag == DT_PLTRELSZ) call_relocations_size_ = value;
  }
}

void* SymbolTable::Find(const char* name) {
  if (symbols_ == 0 || names_ == 0) return nullptr;
  if (gnu_hash_ != 0) return FindByGnuHash(name);
  const uint32_t count = old_hash_ != 0 ? WordAt(old_hash_, 1) : 0;
  for (uint32_t index = 0; index < count && !memory_.has_failed(); ++index) {
    if (void* address = Definition(index, name)) return address;
  }
  return nullptr;
}

bool SymbolTable::Needs(SymbolTable& library) {
  if (library.own_name_ == 0) return false;
  for (uint64_t at = dynamic_;; at += sizeof(Elf64_Dyn)) {
    const auto entry = memory_.Read<Elf64_Dyn>(at);
    if (entry.d_tag == DT_NULL) return false;
    for (uint64_t i = 0; entry.d_tag == DT_NEEDED; ++i) {
      const auto letter = library.memory_.Read<char>(library.names_ + library.own_name_ + i);
      if (letter != memory_.Read<char>(names_ + entry.d_un.d_val + i)) break;
      if (letter == '\0') return i > 0;
    }
  }
}

// The last symbol ends the chain of the last bucket that has one.
uint32_t SymbolTable::CountSymbols() {
  if (old_hash_ != 0) return WordAt(old_hash_, 1);
  if (gnu_hash_ == 0) return 0;
  const uint32_t bucket_count = WordAt(gnu_hash_, 0);
  const uint64_t buckets = 4 + uint64_t{2} * WordAt(gnu_hash_, 2);
  uint32_t last = 0;
  for (uint32_t i = bucket_count; last == 0 && i-- > 0;) last = WordAt(gnu_hash_, buckets + i);
  if (last == 0) return 0;
  while ((WordAt(gnu_hash_, buckets + bucket_count + last - WordAt(gnu_hash_, 1)) & 1) == 0) ++last;
  return last + 1;
}

// Four counts, a Bloom filter of 64-bit words, the buckets, and a hash for each symbol.
void* SymbolTable::FindByGnuHash(const char* name) {
  uint32_t hash = 5381;
  for (const char* at = name; *at != '\0'; ++at) hash = hash * 33 + static_cast<unsigned char>(*at);
  const uint32_t bucket_count = WordAt(gnu_hash_, 0);
  const uint32_t first_symbol = WordAt(gnu_hash_, 1);
  const uint64_t buckets = 4 + uint64_t{2} * WordAt(gnu_hash_, 2);
  uint32_t index = bucket_count == 0 ? 0 : WordAt(gnu_hash_, buckets + hash % bucket_count);
  for (; index != 0 && !memory_.has_failed(); ++index) {
    const uint32_t other = WordAt(gnu_hash_, buckets + bucket_count + index - first_symbol);
    if (void* address = (other | 1) == (hash | 1) ? Definition(index, name) : nullptr) {
      return address;
    }
    if ((other & 1) != 0) break;
  }
  return nullptr;
}

void* SymbolTable::Definition(uint32_t index, const char* name) {
  constexpr Elf64_Half kHiddenVersion = 0x8000;
  const auto symbol = memory_.Read<Elf64_Sym>(symbols_ + index * sizeof(Elf64_Sym));
  if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return nullptr;
  if (versions_ != 0 &&
      (memory_.Read<Elf64_Half>(versions_ + index * sizeof(Elf64_Half)) & kHiddenVersion) != 0) {
    return nullptr;
  }
  for (size_t i = 0; memory_.Read<char>(names_ + symbol.st_name + i) == name[i]; ++i) {
    if (name[i] == '\0') return At<void>(bias_ + symbol.st_value);
  }
  return nullptr;
}

}  // namespace waitgraph::shim
