#include "libwaitgraph/symbols/names.h"

#include <absl/strings/str_replace.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "libwaitgraph/util/text.h"

// Without this, libiberty declares a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace waitgraph {
namespace {

using DemangledName = std::unique_ptr<char, decltype(&std::free)>;

// The newer scheme writes a method as <Type>::name. The older one and the source have no brackets,
// unless it belongs to a trait.
std::string WithoutBracketsAroundType(std::string name) {
  if (!name.starts_with('<')) return name;
  int depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '<') ++depth;
    if (depth == 1 && name[i] == ' ') break;
    if (name[i] == '>' && name[i - 1] != '-' && --depth == 0) return name.erase(i, 1).erase(0, 1);
  }
  return name;
}

std::optional<std::string> DemangleRust(const std::string& symbol) {
  if (!symbol.starts_with("_R") && !symbol.starts_with("_ZN")) return std::nullopt;
  const DemangledName name(rust_demangle(symbol.c_str(), DMGL_NO_OPTS), std::free);
  return name != nullptr ? std::optional(WithoutBracketsAroundType(name.get())) : std::nullopt;
}

}  // namespace

std::string Demangle(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));
  if (std::optional<std::string> rust = DemangleRust(name)) return *std::move(rust);
  if (!name.starts_with("_Z")) return name.substr(0, std::max<size_t>(name.find('.'), 1));
  DemangledName demangled(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  // What it cannot read is in the types, so the name alone may still do.
  if (demangled == nullptr) demangled.reset(cplus_demangle_v3(name.c_str(), DMGL_NO_OPTS));
  if (demangled == nullptr) return name;
  name = demangled.get();
  name.resize(std::min(name.size(), name.find(" [clone ")));
  name = absl::StrReplaceAll(
      name, {{"[abi:cxx11]", ""},
             {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
              "std::string"}});
  return name;
}

bool IsRustSymbol(std::string_view symbol) {
  return symbol.starts_with("_RN") || symbol.starts_with("_RI") || Contains(symbol, "$LT$") ||
         Contains(symbol, "$u7b$");
}

std::string_view WithoutReturnType(std::string_view function) {
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < function.size() && (depth > 0 || function[i] != '('); ++i) {
    if (function[i] == '<') ++depth;
    if (function[i] == '>') --depth;
    if (function[i] == ' ' && depth == 0) start = i + 1;
  }
  return function.substr(start);
}

}  // namespace waitgraph
