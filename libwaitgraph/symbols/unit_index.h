// The global variables and class definitions of translation units. DWARF has no index of them that
// every compiler writes, so units are read as they turn out to matter, and others within a budget.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace waitgraph {

class UnitIndex {
 public:
  struct Global {
    Dwarf_Die entry;
    std::optional<Dwarf_Addr> address;  // The file's own. Null for a declaration.
  };

  // Of the unit that `entry` is in.
  const std::vector<Global>& GlobalsBeside(Dwarf_Die entry);

  // The variable at `address` or, failing that, a declaration of the symbol with this name.
  std::optional<Dwarf_Die> FindGlobal(Dwarf* dwarf, Dwarf_Addr address, std::string_view symbol);

  // Compilers describe a class with virtual functions in only one of the units that use it.
  std::optional<Dwarf_Die> FindDefinition(Dwarf_Die declaration,
                                          const std::function<bool(Dwarf_Die)>& is_same);

 private:
  struct Progress {
    Dwarf_CU* last = nullptr;
    bool is_done = false;
  };

  void Index(Dwarf_Die parent, std::vector<Global>& globals, int depth);
  void AddVariable(Dwarf_Die variable, std::vector<Global>& globals);
  bool IndexNextUnit(Dwarf* dwarf);

  std::unordered_map<const Dwarf_CU*, std::vector<Global>> units_;
  std::multimap<std::string_view, Dwarf_Die> classes_;  // By name, without scopes.
  std::map<std::pair<const Dwarf*, Dwarf_Addr>, Dwarf_Die> defined_;
  std::map<std::pair<const Dwarf*, std::string_view>, Dwarf_Die> declared_;  // By symbol.
  std::map<const Dwarf*, Progress> progress_;
  Dwarf* module_ = nullptr;  // Whose units are being read, even from a split file.
  size_t entries_read_ = 0;
};

}  // namespace waitgraph
