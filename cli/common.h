// What several subcommands do alike.
#pragma once

#include <absl/status/statusor.h>

#include <csignal>
#include <functional>
#include <string>

#include "cli/commands.h"
#include "libwaitgraph/model/report.h"

namespace waitgraph::cli {

// Prints the error, and returns the status for our own failure.
int Fail(const absl::Status& error);

absl::StatusOr<std::string> FindShim();

// Keeps our own files from taking the numbers of closed standard streams, without changing what a
// child inherits.
void ReserveStandardDescriptors();

// Lets go of a stream, so that whoever reads or writes its other end does not wait for us.
void ReleaseStream(int fd);

// Call once any child has been started.
void ConfigureOwnProcess(const Options& options);

// Keeps the signals that end a live view pending, also for threads that are started later.
sigset_t BlockQuitSignals();

// Checks the options, and then prints and saves the report that `make` gives.
int Dump(const DumpOptions& options, const std::function<absl::StatusOr<Report>()>& make,
         bool runs_hook = true);

}  // namespace waitgraph::cli
