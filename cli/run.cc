#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/own_process.h"
#include "cli/shim_path.h"
#include "libwaitgraph/monitor/monitor.h"
#include "libwaitgraph/process/unseen_holders.h"

namespace waitgraph::cli {
namespace {

constexpr int kCannotRunStatus = 126;
constexpr int kNotFoundStatus = 127;

void PrependTo(const char* variable, const std::string& entry) {
  const char* existing = std::getenv(variable);
  const bool is_set = existing != nullptr && *existing != '\0';
  setenv(variable, is_set ? fmt::format("{}:{}", entry, existing).c_str() : entry.c_str(), 1);
}

// The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
void Preload(const std::filesystem::path& shim) {
  const bool has_space = shim.native().find(' ') != std::string::npos;
  if (has_space) PrependTo("LD_LIBRARY_PATH", shim.parent_path());
  PrependTo("LD_PRELOAD", has_space ? shim.filename() : shim);
}

int StartFailure(const absl::Status& error) {
  const int own_failure = Fail(error);
  if (absl::IsNotFound(error)) return kNotFoundStatus;
  return absl::IsPermissionDenied(error) ? kCannotRunStatus : own_failure;
}

}  // namespace

int Run(const Options& options, const std::vector<std::string>& command) {
  RememberInheritedFiles();
  const absl::StatusOr<std::string> shim = FindShim();
  if (!shim.ok()) return Fail(shim.status());
  absl::StatusOr<OutputFiles> outputs = OutputFiles::Prepare(options.outputs);
  if (!outputs.ok()) return Fail(outputs.status());
  absl::StatusOr<Listener> listener = Listener::Create();
  if (!listener.ok()) return Fail(listener.status());

  Preload(*shim);
  setenv(protocol::kMonitorVariable, listener->Advertisement(0).c_str(), 1);
  absl::StatusOr<Child> child = Child::Start(command);
  if (!child.ok()) return StartFailure(child.status());
  ConfigureOwnProcess(options);
  ReleaseStream(STDIN_FILENO);
  ReleaseStream(STDOUT_FILENO);

  Monitor monitor(options, *std::move(outputs), *std::move(listener), child->pid());
  std::optional<int> status;
  while (!(status = child->Poll())) monitor.TakeTurn(child->descriptor());
  while (monitor.ender().IsBusy()) monitor.TakeTurn();
  monitor.NoteIfFirstLacksShim(FindInPath(command.front()));
  if (const size_t left = monitor.WatchedPids().size();
      left > 0 && !monitor.ender().HasEnded(child->pid())) {
    monitor.reporter().Note({.kind = BlindSpotKind::kOutlivedCommand, .count = left},
                            /*printed=*/false);
  }
  monitor.Finish();

  if (monitor.HasFailed()) return protocol::kFindingsStatus;
  if (monitor.reporter().CouldNotWrite()) return protocol::kFailureStatus;
  if (WIFEXITED(*status)) return WEXITSTATUS(*status);
  if (monitor.ender().HasEnded(child->pid())) return 128 + WTERMSIG(*status);
  DieOf(WTERMSIG(*status));
}

}  // namespace waitgraph::cli
