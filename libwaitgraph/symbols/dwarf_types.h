// Types from DWARF entries, of any module.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "libwaitgraph/symbols/unit_index.h"
#include "libwaitgraph/symbols/variables.h"

namespace waitgraph {

// It must not outlive the modules whose entries it was given.
class DwarfTypes {
 public:
  DwarfTypes();
  ~DwarfTypes();

  // The type of a variable, member or function's result. Null for void, or if it is damaged.
  const Type* TypeOf(Dwarf_Die typed);

  // The type that `entry` itself describes.
  const Type& At(Dwarf_Die entry);

  UnitIndex& units() { return units_; }

 private:
  class Entry;

  const Type& Row(Dwarf_Die array, size_t dimension);
  std::string ScopesOf(Dwarf_Die entry);
  const std::vector<Dwarf_Die>& ChildrenOf(Dwarf_Die parent);

  UnitIndex units_;
  std::unordered_map<const void*, std::vector<std::unique_ptr<Entry>>> entries_;  // By dimension.
  std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
};

}  // namespace waitgraph
