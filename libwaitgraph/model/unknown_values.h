// A saved report from a later release may name values that have no row here. The field then holds a
// stand-in, and its struct keeps the name, to be shown and saved again.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/named_enum.h"

namespace waitgraph {

struct UnknownValue {
  std::string_view field;  // As fields.h names it.
  std::string name;

  bool operator==(const UnknownValue&) const = default;
};

using UnknownValues = std::vector<UnknownValue>;

// A value with no row, and so no traits. An enum that has a cautious value overloads this.
template <NamedEnum Enum>
constexpr Enum StandInFor(Enum /*tag*/) {
  return static_cast<Enum>(UINT8_MAX);
}

// The name under which `value`, the struct's `field`, was or would be saved.
template <NamedEnum Enum>
std::string_view SavedNameOf(const UnknownValues& unknowns, std::string_view field, Enum value) {
  for (const UnknownValue& unknown : unknowns) {
    if (unknown.field == field && value == StandInFor(value)) return unknown.name;
  }
  return NameOf(value);
}

std::string_view KindNameOf(const auto& row) { return SavedNameOf(row.unknowns, "kind", row.kind); }

// No proof may rest on a row that is not.
bool IsUnderstood(const auto& row) { return row.unknowns.empty(); }

}  // namespace waitgraph
