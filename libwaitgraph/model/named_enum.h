// Enums whose values have names that never change. Each value is one row, with its name and its
// traits, and its position means nothing.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "interpose/abi/incident_kinds.h"
#include "interpose/abi/kinds.h"

namespace waitgraph {

template <typename Enum>
struct EnumRow {
  Enum value;
  std::string_view name;
  uint32_t traits = 0;
};

#define WAITGRAPH_NAMED_ENUMERATOR(enumerator, ...) enumerator,
#define WAITGRAPH_NAMED_ROW(enumerator, ...) EnumRow<Value>{Value::enumerator, __VA_ARGS__},

// Defines `Enum` and NamesOf(Enum) from a list of ROW(enumerator, name[, traits]).
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WAITGRAPH_NAMED_ENUM(Enum, ROWS)                                                   \
  enum class Enum : uint8_t { ROWS(WAITGRAPH_NAMED_ENUMERATOR) };                          \
  inline constexpr auto k##Enum##Rows = [] {                                               \
    using Value = Enum;                                                                    \
    return std::array{ROWS(WAITGRAPH_NAMED_ROW)};                                          \
  }();                                                                                     \
  constexpr std::span<const EnumRow<Enum>> NamesOf(Enum /*tag*/) { return k##Enum##Rows; } \
  static_assert(k##Enum##Rows.size() < UINT8_MAX)
// NOLINTEND(bugprone-macro-parentheses)

constexpr std::span<const ResourceKindRow> NamesOf(ResourceKind /*tag*/) { return kResourceKinds; }
constexpr std::span<const IncidentKindRow> NamesOf(IncidentKind /*tag*/) { return kIncidentKinds; }

template <typename T>
concept NamedEnum = requires(T value) {
  NamesOf(value);
};

template <NamedEnum Enum>
constexpr std::string_view NameOf(Enum value) {
  for (const auto& row : NamesOf(value)) {
    if (row.value == value) return row.name;
  }
  return "unknown";
}

// A value with no row has none.
template <NamedEnum Enum>
constexpr bool RowHasTrait(Enum value, uint32_t trait) {
  for (const auto& row : NamesOf(value)) {
    if (row.value == value) return (row.traits & trait) != 0;
  }
  return false;
}

}  // namespace waitgraph
