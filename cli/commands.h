// The subcommands, apart from their parsing. Each returns the exit status.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "cli/option_table.h"
#include "libwaitgraph/process/core_file.h"
#include "libwaitgraph/provoke/search.h"

namespace waitgraph::cli {

struct DumpOptions {
  Options common;
  std::string format = "text";
  std::vector<std::string> inputs;  // The files that the subcommand itself reads.
};

struct AttachOptions : DumpOptions {
  std::vector<pid_t> pids;
  bool no_stop = false;
  bool watch = false;
};

struct ShowOptions : DumpOptions {
  std::vector<std::string> files;
  CoreOptions core;
};

struct ClusterOptions : DumpOptions {
  std::string url;
  bool watch = false;
};

struct ProvokeOptions {
  Options common;
  SearchOptions search;
};

int Run(Options options, std::vector<std::string> command);
int Provoke(const ProvokeOptions& options, const std::vector<std::string>& command);
int Attach(const AttachOptions& options);
int Show(ShowOptions options);
int ShowCluster(const ClusterOptions& options);
int PrintShimPath();

// What a bare LD_PRELOAD starts.
int ServePreload(pid_t first_pid);

}  // namespace waitgraph::cli
