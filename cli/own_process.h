// The state of waitgraph's own process: its streams, signals, limits and failure.
#pragma once

#include <absl/status/status.h>

#include <csignal>

#include "libwaitgraph/diagnose/options.h"

namespace waitgraph::cli {

// Prints the error, and returns the status for our own failure.
int Fail(const absl::Status& error);

// Keeps our own files from taking the numbers of closed standard streams, without changing what a
// child inherits.
void ReserveStandardDescriptors();

// Lets go of a stream, so that whoever reads or writes its other end does not wait for us.
void ReleaseStream(int fd);

// The same for every other descriptor that we were started with. Call once the command has them.
void CloseInheritedDescriptors();

// Whether a failed allocation ends us with our own failure's status, rather than throwing.
// Unwinding may need memory too, and would then abort.
void ExitWhenOutOfMemory(bool exits);

// Returns the value of DEBUGINFOD_URLS, if it has had to remove that.
std::optional<std::string> ConfigureDebugFiles(const DiagnoseOptions& options);

// That, and more. Call once any child has been started.
void ConfigureOwnProcess(const DiagnoseOptions& options);

// Keeps the signals that end a live view pending, also for threads that are started later.
sigset_t BlockQuitSignals();

}  // namespace waitgraph::cli
