// Symbol names, and which frames are not the user's.
#pragma once

#include <string>
#include <string_view>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// Also drops a symbol version, a compiler's clone suffix and Rust's hash.
std::string Demangle(std::string_view symbol);

// Whether it is a Rust name that Demangle leaves hard to read.
bool IsRustSymbol(std::string_view symbol);

// The C and C++ runtimes, the loader and the shim.
bool IsRuntimeModule(std::string_view path);

bool IsLibraryFrame(const Frame& frame);

// "Suite.Case" if one of the frames is in the body of a GoogleTest case, and otherwise empty.
std::string TestCaseAmong(const std::vector<Frame>& frames);

}  // namespace waitgraph
