// Finds a module's file for libdwfl, and never one of another build.
#pragma once

#include <elfutils/libdwfl.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/symbols/source_index.h"
#include "libwaitgraph/symbols/symbol_index.h"
#include "libwaitgraph/symbols/symbolizer.h"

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
  std::map<std::string, std::optional<Address>, std::less<>> definitions;
};

// One Dwfl, with its files.
class ModuleFiles {
 public:
  // Of modules that overlap, the earlier counts. `memory` may be null.
  ModuleFiles(std::vector<Module> modules, const Memory* memory, std::string_view root,
              const DebugFileFilter& wants_debug_file);
  ModuleFiles(const ModuleFiles&) = delete;
  ModuleFiles& operator=(const ModuleFiles&) = delete;

  Dwfl* dwfl() const { return dwfl_.get(); }
  const std::map<Address, ModuleFile>& by_end() const { return files_; }
  ModuleFile* At(Address address);

  // Where debug files are looked for from now on.
  void SetRoot(std::string_view root);

 private:
  std::string debug_path_;
  char* debug_path_pointer_ = nullptr;
  Dwfl_Callbacks callbacks_;
  std::map<Address, ModuleFile> files_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_;
};

std::optional<std::filesystem::file_time_type> TimeWritten(const std::string& path);

}  // namespace waitgraph
