#include "cli/own_process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>
#include <numeric>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/symbols/debug_files.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

int Fail(const absl::Status& error) {
  Say(std::string(error.message()) + ".");
  return protocol::kFailureStatus;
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

void CloseInheritedDescriptors() {
  std::vector<int> descriptors = ListNumbers("/proc/self/fd").value_or(std::vector<int>());
  if (constexpr size_t kUsualLimit = 1024; descriptors.empty()) {
    descriptors.resize(kUsualLimit);
    std::iota(descriptors.begin(), descriptors.end(), 0);
  }
  for (const int fd : descriptors) {
    // Our own are all closed on exec, so none that came through one is.
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0) close(fd);
  }
}

void ExitWhenOutOfMemory(bool exits) {
  const std::new_handler handler = [] {
    WriteAll(STDERR_FILENO,
             "waitgraph: out of memory; raise the limit, or give it less to read.\n");
    _exit(protocol::kFailureStatus);
  };
  std::set_new_handler(exits ? handler : nullptr);
}

std::optional<std::string> ConfigureDebugFiles(const DiagnoseOptions& options) {
  DebugFiles().directories = options.debug_dirs;
  // libdw would go to the network whenever this is set, as many distributions do for everyone.
  const char* servers = options.debuginfod ? nullptr : std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr) return std::nullopt;
  std::string removed = servers;
  unsetenv("DEBUGINFOD_URLS");
  return removed;
}

void ConfigureOwnProcess(const DiagnoseOptions& options) {
  constexpr uint64_t kReportsThatShareFiles = 16;
  ConfigureDebugFiles(options);
  DebugFiles().kept_for = kReportsThatShareFiles;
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

}  // namespace waitgraph::cli
