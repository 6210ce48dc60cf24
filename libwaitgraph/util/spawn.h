// Starts a program of waitgraph's own choosing, which is not watched.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/util/file.h"

namespace waitgraph {

// A nameless file, positioned at its start. Unlike a pipe, it never makes anyone wait.
UniqueFd MemoryFile(std::string_view contents);

struct SpawnOptions {
  int input;
  int output;
  int errors;
};

// Searches PATH. The program gets default signals, and no preload. On failure, errno says why.
std::optional<pid_t> Spawn(const std::vector<std::string>& command, const SpawnOptions& options);

}  // namespace waitgraph
