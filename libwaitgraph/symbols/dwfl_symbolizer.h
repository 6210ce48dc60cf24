// The symbolizer for real files, through libdwfl. They are opened on first use.
#pragma once

#include <memory>

#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

// Of modules that overlap, the earlier counts. `memory` may be null, and must outlive the result.
// `root` is where the process's own / is, for separate debug files.
std::unique_ptr<Symbolizer> MakeDwflSymbolizer(std::vector<Module> modules, const Memory* memory,
                                               std::string_view root,
                                               const DebugFileFilter& wants_debug_file);

}  // namespace waitgraph
