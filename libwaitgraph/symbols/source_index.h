// Source lines and inlined calls, from one module's DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// libdw's own lookups need .debug_aranges, which Clang leaves out, and do not find functions that
// are nested in another, as GCC's lambdas are. So this indexes units, and each unit's functions
// when they are first needed.
class SourceIndex {
 public:
  explicit SourceIndex(Dwarf* dwarf);

  // Function, file and line of each frame at `pc`, innermost first. The address is the file's own.
  std::vector<Frame> FramesAt(Dwarf_Addr pc);

  std::optional<Dwarf_Die> FunctionAt(Dwarf_Addr pc);

 private:
  // By the end of each range: its start, and what covers it.
  using Ranges = std::map<Dwarf_Addr, std::pair<Dwarf_Addr, Dwarf_Die>>;

  void IndexFunctions(Dwarf_Die* parent, Ranges& functions, int depth);
  std::string NameOf(Dwarf_Die function) const;

  Ranges units_;
  std::unordered_map<const void*, Ranges> functions_;   // By unit.
  std::unordered_map<const void*, Dwarf_Die> parents_;  // Of functions and of scopes with names.
};

}  // namespace waitgraph
