#include "interpose/core/monitor_launch.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <string_view>

#include "interpose/core/monitor_filters.h"
#include "interpose/core/monitor_link.h"
#include "interpose/core/monitor_verdict.h"
#include "interpose/platform/loader.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {
namespace {

constexpr long kStartTimeoutMs = 15'000;

// "WAITGRAPH_MONITOR=VALUE" once this process has started a monitor.
char advertisement[192];

// A copy of the environment without `name`, and with `addition` unless that is null.
char** EditedEnvironment(std::string_view name, char* addition) {
  size_t count = 0;
  while (environ != nullptr && environ[count] != nullptr) ++count;
  auto** copy = static_cast<char**>(MapPrivate((count + 2) * sizeof(char*)));
  if (copy == nullptr) return nullptr;
  char** end = std::copy_if(environ, environ + count, copy,
                            [name](char* entry) { return !ValueIfNamed(entry, name); });
  *end = addition;
  return copy;
}

char* Append(char* end, std::string_view text) { return std::copy(text.begin(), text.end(), end); }

// Has the programs that this one starts find the shim as they do under `run`, so that one for musl
// or 32 bits is spared it.
void PreloadByPlatform() {
  const std::string_view shim = ShimPath();
  const std::string_view folder(shim.data(), shim.rfind('/') + 1);
  const std::string_view file(folder.end(), shim.end());
  const char* platform = At<const char>(getauxval(AT_PLATFORM));
  char** entry = environ;
  while (*entry != nullptr && !ValueIfNamed(*entry, "LD_PRELOAD")) ++entry;
  const std::string_view old = *entry != nullptr ? *entry : "";
  const size_t at = old.find(shim);
  if (at == std::string_view::npos || platform == nullptr || folder.empty()) return;
  auto* text = static_cast<char*>(MapPrivate(old.size() + NAME_MAX));
  if (text == nullptr) return;
  Append(Append(Append(Append(text, folder), platform), "/"), file);
  const long link = Sys(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  if (link < 0) return;
  Sys(SYS_close, link);
  const char* split = old.data() + at + folder.size();
  *Append(Append(Append(text, {old.data(), split}), protocol::kPlatformFolder), split) = '\0';
  *entry = text;
}

void CloseFrom(unsigned first) {
  if (Sys(SYS_close_range, first, ~0U, 0) == 0) return;
  rlimit limit{};
  Sys(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
  for (rlim_t fd = first; fd < std::min<rlim_t>(limit.rlim_cur, 65'536); ++fd) Sys(SYS_close, fd);
}

[[noreturn]] void BecomeMonitor(int handshake_fd, int32_t first_pid) {
  static char program[PATH_MAX + sizeof("../" WAITGRAPH_CLI_FROM_SHIM)];
  static char pid_text[16];
  const std::string_view shim = ShimPath();
  const size_t slash = shim.rfind('/');
  const size_t folder_size = slash < PATH_MAX ? slash + 1 : 0;
  char* const after_folder = Append(program, {shim.data(), folder_size});
  WriteNumber(pid_text, first_pid);
  const char* arguments[] = {program, protocol::kMonitorCommand, pid_text, nullptr};

  Sys(SYS_dup3, handshake_fd, protocol::kHandshakeFd, 0);
  Sys(SYS_fcntl, protocol::kHandshakeFd, F_SETFD, 0);
  CloseFrom(protocol::kHandshakeFd + 1);
  // The second is for a shim that was loaded through its link in a platform's folder.
  for (const char* rest : {WAITGRAPH_CLI_FROM_SHIM, "../" WAITGRAPH_CLI_FROM_SHIM}) {
    Append(after_folder, rest);
    Sys(SYS_execve, program, arguments, EditedEnvironment("LD_PRELOAD", nullptr));
  }
  ExitNow(protocol::kFailureStatus);
}

// The program's wait() must never see the monitor. exec would reset the exit signal to SIGCHLD, so
// an intermediate process with no exit signal stands between them. Where orphans would come back
// to the program, it stays for as long as the monitor does.
void SpawnMonitor(int handshake_fd) {
  const int32_t first_pid = OwnPid();
  int is_subreaper = 0;
  Sys(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  const bool adopts_orphans = first_pid == 1 || is_subreaper != 0;

  const long intermediate = Sys(SYS_clone, 0, 0, 0, 0, 0);
  if (intermediate == 0) {
    Sys(SYS_setsid);
    const long monitor = Sys(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (monitor == 0) BecomeMonitor(handshake_fd, first_pid);
    CloseFrom(0);
    while (adopts_orphans && Sys(SYS_wait4, monitor, 0, 0, 0) == -EINTR) continue;
    ExitNow(0);
  }
  if (intermediate < 0 || adopts_orphans) return;
  while (Sys(SYS_wait4, intermediate, 0, __WCLONE, 0) == -EINTR) continue;
}

std::optional<MonitorAddress> StartMonitor() {
  int pipe_ends[2] = {-1, -1};
  if (Sys(SYS_pipe2, pipe_ends, O_CLOEXEC) != 0) return std::nullopt;
  SpawnMonitor(pipe_ends[1]);
  Sys(SYS_close, pipe_ends[1]);
  char* value = Append(Append(advertisement, protocol::kMonitorVariable), "=");
  if (AwaitInput(pipe_ends[0], kStartTimeoutMs)) {
    Sys(SYS_read, pipe_ends[0], value, std::end(advertisement) - value - 1);
  }
  Sys(SYS_close, pipe_ends[0]);
  if (*value == protocol::kRefused) ExitNow(protocol::kFailureStatus);
  const std::optional<MonitorAddress> address = ParseMonitorAddress(value);
  if (address) CountMonitorFilters(address->filter_count);
  return address;
}

}  // namespace

void FindOrStartMonitor() {
  std::optional<MonitorAddress> address = FindMonitorAddress(environ);
  if (!address) address = StartMonitor();
  ExpectVerdict(address ? address->first_pid : AsWord(OwnPid()));
  if (address) return UseMonitor(*address);
  advertisement[0] = '\0';
  constexpr std::string_view kWarning =
      "waitgraph: cannot start the monitor, so nothing will be reported; keep the shim where it "
      "was built or installed, so that it finds " WAITGRAPH_CLI_FROM_SHIM ".\n";
  Sys(SYS_write, STDERR_FILENO, kWarning.data(), kWarning.size());
}

void AdvertiseMonitor() {
  if (advertisement[0] == '\0') return;
  if (char** edited = EditedEnvironment(protocol::kMonitorVariable, advertisement)) {
    environ = edited;
    PreloadByPlatform();
  }
  BequeathFilters(environ);  // An earlier constructor may have installed one.
}

}  // namespace waitgraph::shim
