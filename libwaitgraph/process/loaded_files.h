// Which ELF files a process has loaded, and where they can be found from here.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libwaitgraph/process/process_view.h"

namespace waitgraph {

struct FileSearch {
  std::string root;        // Where the process's / is.
  std::string executable;  // A file to try first for the module around `entry_point`.
  Address entry_point{};
};

std::vector<Module> MappedModules(const ProcessView& process, const FileSearch& search);

std::unique_ptr<Symbolizer> OpenLoadedFiles(const ProcessView& process, const FileSearch& search,
                                            SymbolRequest request);

}  // namespace waitgraph
