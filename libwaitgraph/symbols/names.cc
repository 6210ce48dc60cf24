#include "libwaitgraph/symbols/names.h"

#include <absl/strings/str_replace.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "libwaitgraph/util/text.h"

namespace waitgraph {

std::string Demangle(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));
  if (!name.starts_with("_Z")) return name.substr(0, std::max<size_t>(name.find('.'), 1));
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (demangled == nullptr) return name;
  name = demangled.get();
  name.resize(std::min(name.size(), name.find(" [clone ")));
  name = absl::StrReplaceAll(
      name, {{"[abi:cxx11]", ""},
             {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
              "std::string"}});
  constexpr size_t kRustHashSize = std::string_view("::h0123456789abcdef").size();
  if (name.size() > kRustHashSize && name.compare(name.size() - kRustHashSize, 3, "::h") == 0 &&
      name.find_first_not_of("0123456789abcdef", name.size() - kRustHashSize + 3) ==
          std::string::npos) {
    name.resize(name.size() - kRustHashSize);
  }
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
