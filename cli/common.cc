#include "cli/common.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/monitor/reporter.h"
#include "libwaitgraph/report/output.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

int Fail(const absl::Status& error) {
  WriteAll(STDERR_FILENO, RenderNotice(std::string(error.message()) + "."));
  return protocol::kFailureStatus;
}

absl::StatusOr<std::string> FindShim() {
  const std::filesystem::path own = ReadLink("/proc/self/exe").value_or("");
  const std::string shim = (own.parent_path() / WAITGRAPH_SHIM_FROM_CLI).lexically_normal();
  if (access(shim.c_str(), R_OK) == 0) return shim;
  return absl::NotFoundError(fmt::format(
      "the shim is not at {}; install waitgraph again, and move it only as a whole", shim));
}

int PrintShimPath() {
  const absl::StatusOr<std::string> shim = FindShim();
  if (!shim.ok()) return Fail(shim.status());
  return WriteAll(STDOUT_FILENO, *shim + "\n") ? 0 : protocol::kFailureStatus;
}

void ReserveStandardDescriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

void ReleaseStream(int fd) {
  const UniqueFd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(null.get(), fd);
}

void ConfigureOwnProcess(const Options& options) {
  // libdw would go to the network whenever this is set, as many distributions do for everyone.
  if (!options.debuginfod) unsetenv("DEBUGINFOD_URLS");
  // Failed writes are handled where they happen.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  if (rlimit descriptors{}; getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
  }
}

sigset_t BlockQuitSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

int Dump(const DumpOptions& options, const std::function<absl::StatusOr<Report>()>& make,
         bool runs_hook) {
  ConfigureOwnProcess(options.common);
  const absl::StatusOr<Format> format = FormatNamed(options.format);
  if (!format.ok()) return Fail(format.status());
  const absl::StatusOr<OutputFiles> outputs = OutputFiles::Prepare(options.common.outputs);
  if (!outputs.ok()) return Fail(outputs.status());
  absl::StatusOr<Report> report = make();
  if (!report.ok()) return Fail(report.status());
  options.common.triage.Apply(*report);

  absl::Status status = outputs->Write(*report, options.common.render);
  const absl::StatusOr<std::string> printed =
      format->render(*report, ForStream(options.common.render, STDOUT_FILENO));
  status.Update(printed.status());
  if (printed.ok() && !WriteAll(STDOUT_FILENO, *printed) && errno != EPIPE) {
    status.Update(absl::UnavailableError(fmt::format(
        "cannot print the report ({}); save it with -o instead", std::strerror(errno))));
  }
  FindingHook hook(runs_hook ? options.common.on_finding : "");
  for (const Finding& finding : report->findings) {
    absl::Status outcome = hook.Start(report->snapshot, finding);
    outcome.Update(hook.Await());
    if (!outcome.ok()) Reporter::Say(std::string(outcome.message()));
  }
  if (!status.ok()) return Fail(status);
  return std::ranges::any_of(report->findings, CountsAsFailure) ? protocol::kFindingsStatus : 0;
}

}  // namespace waitgraph::cli
