#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/own_process.h"
#include "cli/shim_path.h"
#include "libwaitgraph/diagnose/outputs.h"
#include "libwaitgraph/monitor/monitor.h"
#include "libwaitgraph/monitor/steering/replay.h"
#include "libwaitgraph/process/unseen_holders.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/own_signals.h"
#include "libwaitgraph/util/stderr.h"

namespace waitgraph::cli {
namespace {

void PrependTo(const char* variable, const std::string& entry) {
  const char* existing = std::getenv(variable);
  const bool is_set = existing != nullptr && *existing != '\0';
  setenv(variable, is_set ? fmt::format("{}:{}", entry, existing).c_str() : entry.c_str(), 1);
}

// The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
void Preload(const std::filesystem::path& shim) {
  const std::filesystem::path folder = shim.parent_path();
  const auto* platform = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
  const bool has_link =
      platform != nullptr && access((folder / platform / shim.filename()).c_str(), R_OK) == 0;
  const std::filesystem::path safe = has_link ? folder / protocol::kPlatformFolder : folder;
  const bool has_space = shim.native().find(' ') != std::string::npos;
  if (has_space) PrependTo("LD_LIBRARY_PATH", safe);
  PrependTo("LD_PRELOAD", has_space ? shim.filename() : safe / shim.filename());
}

bool IsExecutableFile(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

int StartFailure(const absl::Status& error) {
  const int own_failure = Fail(error);
  if (absl::IsNotFound(error)) return kNotFoundStatus;
  return absl::IsPermissionDenied(error) ? kCannotRunStatus : own_failure;
}

// Watches the command to its end, and finishes the report. Returns the wait status.
int Supervise(Child& child, Monitor& monitor, const std::string& program) {
  const auto look_first = [&](int signal) { monitor.LookBeforeSignal(signal); };
  std::optional<int> status;
  while (!(status = child.Poll(look_first))) monitor.TakeTurn(child.descriptor());
  while (monitor.ender().IsBusy()) monitor.TakeTurn();
  const bool has_ended_it = monitor.ender().HasEnded(child.pid());
  if (!has_ended_it) monitor.AwaitStragglers();
  monitor.NoteIfFirstLacksShim(program);
  if (const int signal = WIFSIGNALED(*status) ? WTERMSIG(*status) : child.ending_signal();
      signal != 0 && !has_ended_it) {
    monitor.NoteCutShort(signal, /*has_succeeded=*/*status == 0);
  }
  if (const size_t left = monitor.WatchedPids().size(); left > 0 && !has_ended_it) {
    monitor.reporter().Note({.kind = BlindSpotKind::kOutlivedCommand, .count = left},
                            /*printed=*/false);
  }
  if (child.has_lost_status()) {
    monitor.reporter().Note({.kind = BlindSpotKind::kMonitorFailed,
                             .detail = "the command's exit status could not be read; check that "
                                       "the sandbox allows wait4"});
  }
  if (*status != 0) monitor.NoteFailure();
  monitor.Finish();
  return *status;
}

// Waits for whoever reads stderr, unless it is time to go.
void FinishPrinting(Child& child, const Monitor& monitor) {
  while (!AwaitStderr()) {
    child.Poll([](int /*signal*/) {});
    if (child.ending_signal() != 0 || monitor.IsPastTimeout()) return;
  }
}

}  // namespace

int Run(Options options, std::vector<std::string> command) {
  if (options.recipe) command = NarrowedTo(options.recipe->test, std::move(command));
  RememberInheritedFiles();
  const absl::StatusOr<std::string> shim = FindShim();
  if (!shim.ok()) return Fail(shim.status());
  const std::string program = FindInPath(command.front());
  // A command that cannot be run leaves the files alone, so they wait for a doubtful one to start.
  const bool is_runnable = IsExecutableFile(program);
  absl::StatusOr<OutputFiles> outputs =
      is_runnable ? BeginOutputs(options, {program}) : PrepareOutputs(options, {program});
  if (!outputs.ok()) return Fail(outputs.status());
  // Without a socket the command still runs, and is read as `attach` would read it.
  absl::StatusOr<Listener> listener = Listener::Create();
  const absl::Status listening = listener.status();
  if (listening.ok()) {
    Preload(*shim);
    setenv(protocol::kMonitorVariable, listener->Advertisement(0).c_str(), 1);
  }
  Listener none;
  if (const absl::Status staged = SetStage(options, listening.ok() ? *listener : none);
      !staged.ok())
    return Fail(staged);
  absl::StatusOr<Child> child = Child::Start(command);
  if (!child.ok()) return StartFailure(child.status());
  ConfigureOwnProcess(options);
  ExitWhenOutOfMemory(false);
  ReleaseStream(STDIN_FILENO);
  ReleaseStream(STDOUT_FILENO);
  if (options.is_trial) ReleaseStream(STDERR_FILENO);
  CloseInheritedDescriptors();
  StopBlockingOnStderr();

  Monitor monitor(options, *std::move(outputs), std::move(listener).value_or(Listener()),
                  child->pid());
  if (!is_runnable) monitor.reporter().WriteDraftWith({});
  if (!listening.ok()) {
    monitor.reporter().Note(
        {.kind = BlindSpotKind::kMonitorFailed, .detail = std::string(listening.message())});
  }
  const int status = Supervise(*child, monitor, program);
  const int failure = monitor.FailureStatus();
  FinishPrinting(*child, monitor);

  if (failure != 0) return failure;
  if (monitor.reporter().CouldNotWrite()) return protocol::kFailureStatus;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  if (monitor.ender().HasEnded(child->pid())) return 128 + WTERMSIG(status);
  DieOf(WTERMSIG(status));
}

}  // namespace waitgraph::cli
