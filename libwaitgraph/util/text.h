// Splitting and parsing. Debian's abseil has a string_view of its own, which does not convert.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waitgraph {

// The parts between any of `separators`, without empty ones.
std::vector<std::string_view> Split(std::string_view text, std::string_view separators);

inline std::vector<std::string_view> Words(std::string_view text) { return Split(text, " \t\n"); }
inline std::vector<std::string_view> Lines(std::string_view text) { return Split(text, "\n"); }

std::string_view Trimmed(std::string_view text);

// "void db::Pool<int>::join(bool) const" gives "void db::Pool::join".
std::string WithoutArguments(std::string_view name);

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Null unless all of `text` is the number.
template <typename Integer>
std::optional<Integer> ParseNumber(std::string_view text, int base = 10) {
  Integer number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace waitgraph
