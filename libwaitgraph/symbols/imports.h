// The functions that a file takes from others.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <unordered_map>

namespace waitgraph {

// Mangled names, by the address in the file of the slot that the loader fills in. They live as long
// as the file.
using Imports = std::unordered_map<uint64_t, const char*>;

Imports ReadImports(Elf* elf);

}  // namespace waitgraph
