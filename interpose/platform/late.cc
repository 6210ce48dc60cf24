#include "interpose/platform/late.h"

#include <elf.h>
#include <unistd.h>

#include <string_view>

#include "interpose/platform/libc.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

constexpr Elf64_Half kHiddenVersion = 0x8000;

class SymbolTable {
 public:
  explicit SymbolTable(const link_map& object) : bias_(object.l_addr), dynamic_(object.l_ld) {
    for (const Elf64_Dyn* entry = object.l_ld; entry != nullptr && entry->d_tag != DT_NULL;
         ++entry) {
      // The loader adds the bias in place, unless the section is read-only.
      const uint64_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < bias_ ? bias_ : 0);
      if (entry->d_tag == DT_SYMTAB) symbols_ = At<Elf64_Sym>(address);
      if (entry->d_tag == DT_STRTAB) names_ = At<char>(address);
      if (entry->d_tag == DT_VERSYM) versions_ = At<Elf64_Half>(address);
      if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = At<uint32_t>(address);
      if (entry->d_tag == DT_HASH) old_hash_ = At<uint32_t>(address);
    }
  }

  void* Find(std::string_view name) const {
    if (symbols_ == nullptr || names_ == nullptr) return nullptr;
    if (gnu_hash_ != nullptr) return FindByGnuHash(name);
    for (uint32_t index = 0; old_hash_ != nullptr && index < old_hash_[1]; ++index) {
      if (void* address = Definition(index, name)) return address;
    }
    return nullptr;
  }

  bool Needs(const SymbolTable& library) const {
    const char* wanted =
        library.FindName(DT_SONAME, [](std::string_view /*name*/) { return true; });
    return wanted != nullptr &&
           FindName(DT_NEEDED, [&](std::string_view name) { return name == wanted; }) != nullptr;
  }

 private:
  template <typename Predicate>
  const char* FindName(Elf64_Sxword tag, Predicate matches) const {
    for (const Elf64_Dyn* entry = dynamic_; names_ != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag && matches(names_ + entry->d_un.d_val))
        return names_ + entry->d_un.d_val;
    }
    return nullptr;
  }

  // Four counts, a Bloom filter of 64-bit words, the buckets, and a hash for each symbol.
  void* FindByGnuHash(std::string_view name) const {
    uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
    const uint32_t bucket_count = gnu_hash_[0];
    const uint32_t first_symbol = gnu_hash_[1];
    const uint32_t* buckets = gnu_hash_ + 4 + 2 * gnu_hash_[2];
    const uint32_t* hashes = buckets + bucket_count;
    if (bucket_count == 0 || buckets[hash % bucket_count] == 0) return nullptr;
    for (uint32_t index = buckets[hash % bucket_count];; ++index) {
      if (void* address = Definition(index, name)) return address;
      if ((hashes[index - first_symbol] & 1) != 0) return nullptr;
    }
  }

  void* Definition(uint32_t index, std::string_view name) const {
    const Elf64_Sym& symbol = symbols_[index];
    const bool is_default = versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0;
    const bool matches = symbol.st_shndx != SHN_UNDEF &&
                         ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && is_default &&
                         name == names_ + symbol.st_name;
    return matches ? At<void>(bias_ + symbol.st_value) : nullptr;
  }

  uint64_t bias_;
  const Elf64_Dyn* dynamic_;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const Elf64_Half* versions_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* old_hash_ = nullptr;
};

void* SearchAfterShim(const link_map* object, const char* name) {
  while (object != nullptr && object->l_ld != _DYNAMIC) object = object->l_next;
  while (object != nullptr && (object = object->l_next) != nullptr) {
    if (void* address = SymbolTable(*object).Find(name)) return address;
  }
  return nullptr;
}

// An object's dynamic section lies after its code, so the nearest one above an address is its own.
const link_map* ObjectAround(const link_map* object, uint64_t address) {
  const link_map* nearest = nullptr;
  for (; object != nullptr; object = object->l_next) {
    if (AsWord(object->l_ld) > address && (nearest == nullptr || object->l_ld < nearest->l_ld)) {
      nearest = object;
    }
  }
  return nearest;
}

void* SearchLinked(const link_map* first, const char* name, uint64_t pc) {
  const link_map* caller = ObjectAround(first, pc);
  for (const link_map* object = first; caller != nullptr && object != nullptr;
       object = object->l_next) {
    const SymbolTable library(*object);
    const bool is_callers =
        object == caller ? object != first : SymbolTable(*caller).Needs(library);
    if (void* address = is_callers && object->l_ld != _DYNAMIC ? library.Find(name) : nullptr)
      return address;
  }
  return SearchAfterShim(first, name);
}

template <typename Search>
void* SearchLoadedObjects(Search search) {
  void* found = nullptr;
  const bool has_searched = YieldUntil([&] {
    const LoadedObjects objects;
    if (objects.first() != nullptr) found = search(objects.first());
    return objects.first() != nullptr;
  });
  // The other thread is stuck in a destructor, where it changes nothing.
  return has_searched ? found : search(libc::FirstLoadedObject());
}

}  // namespace

void* FindLateSymbol(const char* name) {
  return SearchLoadedObjects([&](const link_map* first) { return SearchAfterShim(first, name); });
}

void* FindLinkedSymbol(const char* name, uint64_t pc) {
  return SearchLoadedObjects([&](const link_map* first) { return SearchLinked(first, name, pc); });
}

void DieWithoutSymbol(const char* name) {
  for (const std::string_view part : {"waitgraph: no loaded library defines ", name, "\n"}) {
    Sys(SYS_write, STDERR_FILENO, part.data(), part.size());
  }
  ExitNow(127);  // As the loader does for a missing symbol.
}

}  // namespace waitgraph::shim
