// Where a pipe or socket came from, which tells who may hold it besides those that we can read.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace waitgraph {

// Call before opening or closing anything. What was handed to us, others may hold too.
void RememberInheritedFiles();

// For the file behind `link`, which `holder` has open: see Descriptors::MakerOf.
std::optional<pid_t> FindMaker(pid_t holder, const std::string& link);

}  // namespace waitgraph
