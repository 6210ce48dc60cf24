// A module's symbols by address. libdwfl goes through all of them for each question.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <vector>

#include "libwaitgraph/model/ids.h"

namespace waitgraph {

struct Symbol {
  const char* name = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;
};

class SymbolIndex {
 public:
  explicit SymbolIndex(Dwfl_Module* module);

  // Of several that cover the address, the one that libdwfl would choose. One with no size covers
  // nothing.
  Symbol At(Address address) const;

 private:
  struct Entry {
    uint64_t start;
    uint64_t size;
    uint64_t furthest_end;  // Of this one and all before it.
    int index;
    uint8_t binding;
  };

  Dwfl_Module* module_;
  std::vector<Entry> entries_;  // By start.
};

}  // namespace waitgraph
