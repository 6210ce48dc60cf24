#include "libwaitgraph/runtimes/scoped_names.h"

#include <algorithm>

#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph {

std::vector<std::string_view> ScopeParts(std::string_view name) {
  // Rust may enclose the type of a method in angle brackets.
  if (name.starts_with('<')) name.remove_prefix(1);
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  bool has_parameters = false;
  const auto end_part = [&](size_t end) {
    const std::string_view part = name.substr(start, end - start);
    parts.push_back(part.substr(0, part.find_first_of("<>( [")));
  };
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '<' || name[i] == '(') ++depth;
    if (depth > 0 && (name[i] == ')' || (name[i] == '>' && name[i - 1] != '-'))) {
      has_parameters |= --depth == 0 && name[i] == ')';
    } else if (depth == 0 && name[i] == ' ' && !has_parameters) {
      parts.clear();  // That was the return type.
      start = i + 1;
    } else if (depth == 0 && name.substr(i, 2) == "::") {
      end_part(i++);
      start = i + 1;
    }
  }
  end_part(name.size());
  return parts;
}

std::string_view UnscopedName(std::string_view name) { return ScopeParts(name).back(); }

bool IsNamed(const std::vector<std::string_view>& parts, ScopedName name) {
  const std::string_view last = name.substr(name.rfind(':') + 1);
  if (last.ends_with('*') ? !parts.back().starts_with(last.substr(0, last.size() - 1))
                          : parts.back() != last) {
    return false;
  }
  const std::vector<std::string_view> wanted = ScopeParts(name);
  if (wanted.size() == 1) return parts.size() == 1;
  return parts.size() >= wanted.size() && parts.front() == wanted.front() &&
         std::equal(wanted.rbegin() + 1, wanted.rend() - 1, parts.rbegin() + 1);
}

const GuardType* Runtimes::GuardTypeNamed(std::string_view type) const {
  const std::vector<std::string_view> parts = ScopeParts(type);
  for (const Runtime& runtime : runtimes_) {
    for (const GuardType& row : runtime.guards.types) {
      if (IsNamed(parts, row.name)) return &row;
    }
  }
  return nullptr;
}

const LockFunction* Runtimes::LockFunctionNamed(std::string_view function) const {
  const std::vector<std::string_view> parts = ScopeParts(function);
  for (const Runtime& runtime : runtimes_) {
    for (const LockFunction& row : runtime.guards.functions) {
      if (IsNamed(parts, row.name)) return &row;
    }
  }
  return nullptr;
}

}  // namespace waitgraph
