// What debug information and code say of each place in a program, whichever thread is there.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "libwaitgraph/symbols/dwarf_types.h"
#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph::dwarf {

struct FunctionEntry {
  Dwarf_Die entry{};
  Dwarf_Addr bias = 0;  // Of its module.
};

struct Declared {
  Dwarf_Die entry{};
  Variable variable;  // Without `read`.
};

// A function, or one inlined call of it.
struct Scope {
  Dwarf_Die entry{};
  std::vector<Declared> variables;
};

struct Place {
  FunctionEntry function;
  std::vector<Scope> scopes;  // Outermost first. Empty without debug information.
};

struct CallInCode {
  Address pc{};
  Address callee{};  // Null if it was inlined, or is only known by `import`.
  Dwarf_Die inlined{};
  std::string import;  // Of another module, which the loader has yet to bind.
};

class ScopeIndex {
 public:
  using FunctionFinder = std::function<std::optional<FunctionEntry>(Address pc)>;

  ScopeIndex(Symbolizer& symbolizer, DwarfTypes& types, FunctionFinder find_function)
      : symbolizer_(symbolizer), types_(types), find_function_(std::move(find_function)) {}

  DwarfTypes& types() const { return types_; }

  const Place& PlaceAt(Address pc);

  // Those of the scope at this depth of the place at `pc`. Calls through a pointer are left out.
  const std::vector<CallInCode>& CallsIn(Address pc, size_t depth, const Memory& memory);

  // What the compiler says of the call that `pc` is the last byte of.
  std::optional<Dwarf_Die> CallSiteAt(Address pc);

  // The start and end of each piece of its code, in the file's own addresses.
  static std::vector<std::pair<Dwarf_Addr, Dwarf_Addr>> RangesOf(Dwarf_Die scope);

 private:
  void AddVariables(Dwarf_Die block, Scope& scope);
  void AddInlinedCalls(Dwarf_Die block, Dwarf_Addr bias, int depth, std::vector<CallInCode>& calls);
  std::span<const uint8_t> CodeAt(Address start, uint64_t size);
  std::optional<Address> FunctionCalledAt(Address target, const Memory& memory);

  Symbolizer& symbolizer_;
  DwarfTypes& types_;
  FunctionFinder find_function_;
  std::unordered_map<Address, Place> places_;
  std::unordered_map<const void*, std::vector<CallInCode>> calls_;               // By scope.
  std::unordered_map<const void*, std::map<Dwarf_Addr, Dwarf_Die>> call_sites_;  // By function.
};

}  // namespace waitgraph::dwarf
