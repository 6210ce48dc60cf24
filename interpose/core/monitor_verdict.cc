#include "interpose/core/monitor_verdict.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "interpose/core/hooks.h"
#include "interpose/core/monitor_link.h"
#include "interpose/platform/atomics.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

struct FirstProcess {
  int32_t pid;
  bool fails_if_blind;
  bool has_asked;
  struct stat standard_error;
};

FirstProcess first_process;

// The monitor reads the options, but this one is needed when there is no monitor.
bool AsksToFailIfBlind(std::string_view options) {
  bool is_asked = false;
  while (!options.empty()) {
    std::string_view setting(options.data(), std::min(options.find(':'), options.size()));
    options.remove_prefix(std::min(setting.size() + 1, options.size()));
    while (setting.starts_with(' ')) setting.remove_prefix(1);
    while (setting.ends_with(' ')) setting.remove_suffix(1);
    if (setting.starts_with("fail-if-blind") || setting.starts_with("fail_if_blind")) {
      is_asked = setting.find('0') == setting.npos;
    }
  }
  return is_asked;
}

// By now the descriptor may be one of the program's files, or a pipe that is full or has no reader.
void SayAtExit(std::string_view text) {
  struct stat now {};
  pollfd stream{STDERR_FILENO, POLLOUT, 0};
  timespec no_time{};
  if (Sys(SYS_fstat, STDERR_FILENO, &now) == 0 &&
      now.st_dev == first_process.standard_error.st_dev &&
      now.st_ino == first_process.standard_error.st_ino &&
      Sys(SYS_ppoll, &stream, 1, &no_time, nullptr, 0) == 1 && stream.revents == POLLOUT) {
    Sys(SYS_write, STDERR_FILENO, text.data(), text.size());
  }
}

}  // namespace

void ExpectVerdict(uint64_t first_pid) {
  if (first_pid == 0 || first_pid != AsWord(OwnPid())) return;
  first_process.pid = OwnPid();
  Sys(SYS_fstat, STDERR_FILENO, &first_process.standard_error);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (const char* options = ValueIfNamed(*entry, "WAITGRAPH_OPTIONS")) {
      first_process.fails_if_blind = AsksToFailIfBlind(options);
    }
  }
}

int StatusAtExit(int status) {
  using protocol::Reply;
  hooks::OnExit();
  if (first_process.pid == 0 || first_process.pid != OwnPid() ||
      !CompareAndSwap(first_process.has_asked, false, true)) {
    return status;
  }
  std::optional<Reply> reply = AskMonitor(protocol::Request::kFirstExits);
  if (!reply) {
    SayAtExit(
        "waitgraph: this run is incomplete: its monitor was killed, did not start or does not "
        "answer, so findings may be missing.\n");
    reply = static_cast<Reply>(first_process.fails_if_blind ? protocol::kFailureStatus : 0);
  }
  return (status & 0xff) == 0 && *reply != 0 ? *reply : status;
}

}  // namespace waitgraph::shim
