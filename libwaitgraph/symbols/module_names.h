// A module's symbols and debug information, which are slow to read. A monitor sees the same files
// in process after process, so it keeps them: see DebugFileSettings.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "libwaitgraph/symbols/module_file.h"

namespace waitgraph {

// Lets go of the files that no recent symbolizer has asked for.
void NoteNewSymbolizer();

// Its addresses are those of `own`, wherever a kept file was first loaded.
class ModuleNames {
 public:
  // `own` must outlive it.
  explicit ModuleNames(ModuleFile& own);

  // The one that is read.
  const ModuleFile& file() const { return *file_; }

  Symbol SymbolAt(Address address);
  std::optional<Address> DefinitionOf(std::string_view symbol);

  // Both are null without debug information. Add `bias` to its addresses.
  Dwarf* DebugInfo(Dwarf_Addr& bias);
  SourceIndex* Sources(Dwarf_Addr& bias);

 private:
  std::shared_ptr<ModuleFiles> kept_;
  ModuleFile* file_;
  uint64_t shift_ = 0;  // From the addresses of `file_`.
};

}  // namespace waitgraph
