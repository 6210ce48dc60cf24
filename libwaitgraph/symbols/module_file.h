// Finds a module's file for libdwfl, and never one of another build.
#pragma once

#include <elfutils/libdwfl.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/symbols/source_index.h"
#include "libwaitgraph/symbols/symbol_index.h"

namespace waitgraph {

// The user data of a Dwfl_Module.
struct ModuleFile {
  Module module;
  const Memory* memory = nullptr;
  std::string root;  // Where the process's / is.
  bool wants_debug_file = true;
  std::optional<std::filesystem::file_time_type> written;
  bool has_symbol_table = false;
  bool is_too_slow_to_inflate = false;
  Dwfl_Module* handle = nullptr;
  std::vector<char> rebuilt;
  std::optional<BlindSpotKind> problem;
  std::optional<SymbolIndex> symbols;
  std::optional<SourceIndex> sources;
};

std::optional<std::filesystem::file_time_type> TimeWritten(const std::string& path);

// `debug_path` is libdwfl's search path, and must outlive the result.
Dwfl_Callbacks ModuleFileCallbacks(char** debug_path);

}  // namespace waitgraph
