#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/own_process.h"
#include "libwaitgraph/diagnose/outputs.h"
#include "libwaitgraph/monitor/monitor.h"
#include "libwaitgraph/monitor/steering/replay.h"
#include "libwaitgraph/process/procfs.h"

namespace waitgraph::cli {
namespace {

int Refuse(const absl::Status& error) {
  const int status = Fail(error);
  WriteAll(protocol::kHandshakeFd, {&protocol::kRefused, 1});
  return status;
}

// Whoever reads the program's stderr through a pipe waits until every writer has closed it. So once
// the program's own processes have, as a daemon does, we must too.
class StderrLoan {
 public:
  StderrLoan() {
    struct stat info {};
    if (fstat(STDERR_FILENO, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))) {
      name_ = ReadLink("/proc/self/fd/2");
    }
  }

  void ReturnUnlessUsedBy(const std::vector<pid_t>& pids) {
    const auto may_use = [&](pid_t pid) {
      const std::optional<std::string> name = ReadLink(LiveTaskFolder(pid) + "/fd/2");
      return name == name_ || (!name && errno == EACCES);
    };
    if (!name_ || std::ranges::any_of(pids, may_use)) return;
    ReleaseStream(STDERR_FILENO);
    name_.reset();
  }

 private:
  std::optional<std::string> name_;
};

}  // namespace

int ServePreload(pid_t first_pid) {
  ReleaseStream(STDIN_FILENO);
  ReleaseStream(STDOUT_FILENO);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  const char* settings = std::getenv("WAITGRAPH_OPTIONS");
  absl::StatusOr<Options> options = ParsePreloadOptions(settings != nullptr ? settings : "");
  if (!options.ok()) return Refuse(options.status());
  ConfigureOwnProcess(*options);
  absl::StatusOr<OutputFiles> outputs = BeginOutputs(*options);
  if (!outputs.ok()) return Refuse(outputs.status());
  absl::StatusOr<Listener> listener = Listener::Create();
  if (!listener.ok()) return options->recipe ? Refuse(listener.status()) : Fail(listener.status());
  if (const absl::Status staged = SetStage(*options, *listener); !staged.ok())
    return Refuse(staged);

  const std::string advertisement = listener->Advertisement(first_pid);
  Monitor monitor(*options, *std::move(outputs), *std::move(listener), first_pid);
  const ProcessHandle first(first_pid);
  StderrLoan own_stderr;
  WriteAll(protocol::kHandshakeFd, advertisement);
  close(protocol::kHandshakeFd);
  // A daemon's monitor must not keep a file system busy.
  if (chdir("/") != 0) Say("cannot leave the working directory");
  while (!monitor.IsIdle()) {
    monitor.TakeTurn();
    if (first.HasExited()) own_stderr.ReturnUnlessUsedBy(monitor.WatchedPids());
  }
  monitor.Finish();
  return 0;
}

}  // namespace waitgraph::cli
