#include "libwaitgraph/symbols/names.h"

#include <absl/strings/str_replace.h>
#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <memory>

#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view each) { return text.starts_with(each); });
}

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view each) { return text.find(each) != std::string_view::npos; });
}

// A demangled template function starts with its return type.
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

}  // namespace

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

std::string TestCaseAmong(const std::vector<Frame>& frames) {
  for (const Frame& frame : frames) {
    std::string_view name = frame.function;
    const size_t end = name.find("_Test::TestBody") != name.npos ? name.find("_Test::TestBody")
                                                                 : name.find("_Test<");
    if (end == name.npos || name.find("::TestBody", end) == name.npos) continue;
    name = name.substr(0, end);
    std::string test(name.substr(name.find_last_of(": <") + 1));
    // GoogleTest joins the two with an underscore, and tells its users to put none in either.
    if (const size_t joint = test.find('_'); joint != test.npos) test[joint] = '.';
    return test;
  }
  return "";
}

bool IsRustSymbol(std::string_view symbol) {
  return StartsWithAny(symbol, {"_RN", "_RI"}) || ContainsAny(symbol, {"$LT$", "$u7b$"});
}

bool IsRuntimeModule(std::string_view path) {
  return StartsWithAny(
      BaseName(path),
      {"libc.so", "libc-2.", "libpthread", "libdl.so", "ld-linux", "ld-2.", "libstdc++", "libc++",
       "libgcc_s", "libwaitgraph_interpose", "[vdso]", "linux-vdso", "libasan", "libtsan"});
}

bool IsLibraryFrame(const Frame& frame) {
  if (IsRuntimeModule(frame.module) ||
      StartsWithAny(BaseName(frame.module), {"libQt5Core", "libQt6Core", "libglib-2.0", "libabsl_",
                                             "libdispatch", "libgomp", "libomp"})) {
    return true;
  }
  if (WithoutReturnType(frame.function).starts_with("testing::")) return true;  // GoogleTest's own.
  if (!frame.file.empty()) {
    return StartsWithAny(frame.file, {"/usr/include/", "/usr/lib/gcc/", "/rustc/"}) ||
           ContainsAny(frame.file, {"/include/c++/", "/include/boost/", "waitgraph/annotations"});
  }
  return frame.function == "_start" ||
         StartsWithAny(WithoutReturnType(frame.function),
                       {"std::", "__gnu_cxx::", "__gthread_", "core::", "__libc_", "__lll_",
                        "__pthread_", "__futex_", "pthread_", "start_thread", "__clone"});
}

}  // namespace waitgraph
