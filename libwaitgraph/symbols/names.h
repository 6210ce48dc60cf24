// How compilers spell the names of symbols.
#pragma once

#include <string>
#include <string_view>

namespace waitgraph {

// For C++ and Rust. Also drops a symbol version, a compiler's clone suffix and Rust's hash.
std::string Demangle(std::string_view symbol);

// Whether it is a mangled Rust name that spells out its traits and types. Debug information has a
// shorter one.
bool IsRustSymbol(std::string_view symbol);

// A demangled template function starts with its return type.
std::string_view WithoutReturnType(std::string_view function);

}  // namespace waitgraph
