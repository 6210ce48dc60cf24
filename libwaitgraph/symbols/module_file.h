// Finds a module's file for libdwfl, and never one of another build.
#pragma once

#include <elfutils/libdwfl.h>

#include <optional>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/symbols/source_index.h"

namespace waitgraph {

// The user data of a Dwfl_Module.
struct ModuleFile {
  Module module;
  const Memory* memory = nullptr;
  bool wants_debug_file = true;
  Dwfl_Module* handle = nullptr;
  std::vector<char> rebuilt;
  std::optional<BlindSpotKind> problem;
  std::optional<SourceIndex> sources;
};

// `debug_path` is libdwfl's search path, and must outlive the result.
Dwfl_Callbacks ModuleFileCallbacks(char** debug_path);

}  // namespace waitgraph
