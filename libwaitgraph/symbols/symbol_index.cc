#include "libwaitgraph/symbols/symbol_index.h"

#include <algorithm>
#include <tuple>

namespace waitgraph {

SymbolIndex::SymbolIndex(Dwfl_Module* module) : module_(module) {
  const int count = dwfl_module_getsymtab(module);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char* name =
        dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name == nullptr || *name == '\0' || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
        GELF_ST_TYPE(symbol.st_info) == STT_TLS) {
      continue;
    }
    entries_.push_back(
        {start, symbol.st_size, 0, index, static_cast<uint8_t>(GELF_ST_BIND(symbol.st_info))});
  }
  std::ranges::sort(entries_, {}, &Entry::start);
  uint64_t furthest_end = 0;
  for (Entry& entry : entries_)
    entry.furthest_end = furthest_end = std::max(furthest_end, entry.start + entry.size);
}

Symbol SymbolIndex::At(Address address) const {
  const auto merit = [](const Entry& it) {
    return std::tuple(it.binding != STB_LOCAL, it.start, it.binding == STB_GLOBAL, ~it.size,
                      -it.index);
  };
  const Entry* best = nullptr;
  auto entry = std::ranges::upper_bound(entries_, Raw(address), {}, &Entry::start);
  while (entry != entries_.begin() && (--entry)->furthest_end > Raw(address)) {
    const bool covers = Raw(address) - entry->start < entry->size;
    if (covers && (best == nullptr || merit(*entry) > merit(*best))) best = &*entry;
  }
  if (best == nullptr) return {};
  GElf_Sym symbol{};
  GElf_Addr start = 0;
  return {dwfl_module_getsym_info(module_, best->index, &symbol, &start, nullptr, nullptr, nullptr),
          Raw(address) - best->start, best->size};
}

}  // namespace waitgraph
