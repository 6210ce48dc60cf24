// Reads a core file, from the kernel or from gcore.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "libwaitgraph/process/core_process.h"

namespace waitgraph {

struct CoreOptions {
  std::string executable;  // In place of the path that the core names.
  std::string sysroot;     // Stands for the other machine's /.
};

// What to put before the other machine's paths. libdwfl would take a relative one to start from
// each module's folder.
std::string RootOf(const CoreOptions& options);

bool IsElfFile(const std::string& path);

// An error continues a sentence that starts with the file's name.
absl::StatusOr<std::unique_ptr<CoreProcess>> OpenCore(const std::string& path,
                                                      const CoreOptions& options);

}  // namespace waitgraph
