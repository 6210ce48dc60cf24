// Puts JSON straight into structs that have a list of Fields, as the parser comes to each value. A
// tree of the whole text would take many times its size, and most of the time.
//
// Missing fields keep their defaults and unknown ones are skipped, so that fields can be added.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph::json {

struct ObjectStart {};
struct ArrayStart {};

using Token = std::variant<std::nullptr_t, bool, int64_t, uint64_t, double, const std::string*,
                           ObjectStart, ArrayStart>;

// Throws std::invalid_argument.
inline void Require(bool condition, std::string_view field) {
  if (!condition) throw std::invalid_argument(fmt::format("\"{}\" has a bad value", field));
}

struct Place;

// What the functions of one type do. It is null for a value that is skipped.
struct Decoder {
  // Returns where the members of an object or the elements of an array go.
  Place (*take)(const Place& place, Token token, UnknownValues& unknowns);
  // Of an array, it adds an element. `bytes` grows by the memory that this takes.
  Place (*child)(const Place& container, std::string_view key, size_t& bytes);
  UnknownValues* (*unknowns)(const Place& object);
};

struct Place {
  void* value = nullptr;
  const Decoder* decoder = nullptr;
  std::string_view name;
};

template <typename T>
Place PlaceOf(T& value, std::string_view name);

template <typename Alternative>
Alternative Expect(const Token& token, std::string_view name) {
  const auto* value = std::get_if<Alternative>(&token);
  Require(value != nullptr, name);
  return *value;
}

template <typename Integer>
Integer DecodeInteger(const Token& token, std::string_view name) {
  const auto narrow = [&](auto number) {
    Require(std::in_range<Integer>(number), name);
    return static_cast<Integer>(number);
  };
  const auto* negative = std::get_if<int64_t>(&token);
  return negative != nullptr ? narrow(*negative) : narrow(Expect<uint64_t>(token, name));
}

inline Address DecodeAddress(std::string_view text, std::string_view name) {
  Require(text.starts_with("0x"), name);
  const std::optional<uint64_t> number = ParseNumber<uint64_t>(text.substr(2), 16);
  Require(number.has_value(), name);
  return Address{number.value_or(0)};
}

template <NamedEnum Enum>
Enum DecodeEnum(const std::string& saved, std::string_view field, UnknownValues& unknowns) {
  for (const auto& row : NamesOf(Enum{})) {
    if (row.name == saved) return row.value;
  }
  Require(!saved.empty(), field);
  unknowns.push_back({field, saved});
  return StandInFor(Enum{});
}

template <typename T>
Place Take(const Place& place, Token token, UnknownValues& unknowns) {
  T& value = *static_cast<T*>(place.value);
  const auto text = [&]() -> const std::string& {
    return *Expect<const std::string*>(token, place.name);
  };
  if constexpr (std::same_as<T, std::string>) {
    value = text();
  } else if constexpr (std::same_as<T, bool>) {
    value = Expect<bool>(token, place.name);
  } else if constexpr (std::same_as<T, Address>) {
    value = DecodeAddress(text(), place.name);
  } else if constexpr (std::same_as<T, BlindSpot>) {
    value = {.kind = BlindSpotKind::kSavedSentence, .detail = text()};
  } else if constexpr (TableId<T>) {
    value = T{DecodeInteger<uint32_t>(token, place.name)};
  } else if constexpr (NamedEnum<T>) {
    value = DecodeEnum<T>(text(), place.name, unknowns);
  } else if constexpr (Optional<T>) {
    if (std::holds_alternative<std::nullptr_t>(token)) return {};
    return Take<typename T::value_type>(PlaceOf(value.emplace(), place.name), token, unknowns);
  } else if constexpr (List<T>) {
    Expect<ArrayStart>(token, place.name);
    value.clear();
  } else if constexpr (std::is_class_v<T>) {
    Expect<ObjectStart>(token, place.name);
  } else {
    value = DecodeInteger<T>(token, place.name);
  }
  return place;
}

struct FieldFinder {
  template <typename T>
  void operator()(std::string_view name, T& field) {
    if (name == key) found = PlaceOf(field, name);
  }

  std::string_view key;
  Place found;
};

template <typename T>
Place Child(const Place& container, std::string_view key, size_t& bytes) {
  T& value = *static_cast<T*>(container.value);
  FieldFinder finder{key};
  if constexpr (List<T>) {
    bytes += sizeof(typename T::value_type);
    return PlaceOf(value.emplace_back(), container.name);
  } else if constexpr (requires { Fields(value, finder); }) {
    Fields(value, finder);
  }
  return finder.found;
}

template <typename T>
UnknownValues* UnknownsOf([[maybe_unused]] const Place& object) {
  if constexpr (HasUnknowns<T>) return &static_cast<T*>(object.value)->unknowns;
  return nullptr;
}

template <typename T>
Place PlaceOf(T& value, std::string_view name) {
  static constexpr Decoder kDecoder{Take<T>, Child<T>, UnknownsOf<T>};
  return {&value, &kDecoder, name};
}

}  // namespace waitgraph::json
