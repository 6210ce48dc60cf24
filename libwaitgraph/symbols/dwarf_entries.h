// Reads the attributes and children of DWARF entries.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>
#include <string_view>
#include <vector>

namespace waitgraph::dwarf {

// Damaged entries may refer to each other in a circle, or nest without end.
inline constexpr int kMaxHops = 64;

inline int Tag(Dwarf_Die entry) { return dwarf_tag(&entry); }

// An inlined or separately defined entry has the attributes of its declaration too.
inline std::optional<Dwarf_Die> Referred(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die referred;
  if (dwarf_formref_die(dwarf_attr_integrate(&entry, name, &attribute), &referred) == nullptr)
    return std::nullopt;
  return referred;
}

inline std::optional<Dwarf_Word> Constant(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &value) != 0)
    return std::nullopt;
  return value;
}

inline std::string_view Text(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

inline std::string_view OwnName(Dwarf_Die entry) { return Text(entry, DW_AT_name); }

inline std::vector<Dwarf_Die> Children(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

}  // namespace waitgraph::dwarf
