// A file that no process at hand has loaded, alone in an address space of its own.
#pragma once

#include <memory>

#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

class LoneModule {
 public:
  // The module's start and end are ignored. The rest is as for MakeDwflSymbolizer.
  LoneModule(Module module, std::string_view root, bool wants_debug_file);

  Symbolizer& symbolizer() { return *symbolizer_; }

  // Where one of the file's own addresses is in that space.
  std::optional<Address> AddressOf(Address offset);

  // See Symbolizer::CodeOfLine.
  std::vector<CodeRange> CodeOfLine(std::string_view file, int32_t line);

 private:
  std::unique_ptr<Symbolizer> symbolizer_;
};

}  // namespace waitgraph
