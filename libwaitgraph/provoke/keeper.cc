#include "libwaitgraph/provoke/keeper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/util/own_signals.h"

namespace waitgraph {
namespace {

constexpr unsigned kSecondsToReport = 5;

struct InheritedSignals {
  sigset_t mask;
  sighandler_t on_child;
};

const InheritedSignals& SignalsAsInherited() {
  // If SIGCHLD were ignored, the kernel would discard the exit statuses.
  static const InheritedSignals inherited = [] {
    InheritedSignals it{.on_child = std::signal(SIGCHLD, SIG_DFL)};
    sigprocmask(SIG_BLOCK, nullptr, &it.mask);
    return it;
  }();
  return inherited;
}

// Null if it is to be ended.
std::optional<int> AwaitKept(pid_t kept, const sigset_t& signals) {
  for (;;) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == kept) return status;
    }
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal == kEndAtOnce || signal == SIGALRM) return std::nullopt;
    if (signal != SIGTERM) continue;
    kill(kept, SIGTERM);
    alarm(kSecondsToReport);
  }
}

// The orphans of each one that is ended come to us in their turn.
void EndDescendants() {
  for (bool has_children = true; has_children;) {
    size_t ended = 0;
    for (const pid_t child : ThisMachine().ChildrenOf(getpid())) {
      if (kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child) ++ended;
    }
    has_children = ended > 0;
  }
}

[[noreturn]] void Keep(pid_t parent, absl::FunctionRef<int()> function, const sigset_t& signals) {
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, kEndAtOnce);
  const pid_t kept = getppid() == parent ? fork() : -1;
  if (kept < 0) _exit(protocol::kFailureStatus);
  if (kept == 0) {
    // What the command sends to its own group must not reach the keeper.
    setpgid(0, 0);
    std::signal(SIGCHLD, SignalsAsInherited().on_child);
    sigprocmask(SIG_SETMASK, &SignalsAsInherited().mask, nullptr);
    _exit(function());
  }
  const int status = AwaitKept(kept, signals).value_or(SIGKILL);
  kill(-kept, SIGKILL);
  EndDescendants();
  if (WIFSIGNALED(status)) DieOf(WTERMSIG(status));
  _exit(WEXITSTATUS(status));
}

}  // namespace

sigset_t BlockSignalsOfSearch() {
  SignalsAsInherited();
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

pid_t StartKept(absl::FunctionRef<int()> function) {
  sigset_t signals = BlockSignalsOfSearch();
  sigaddset(&signals, kEndAtOnce);
  sigaddset(&signals, SIGALRM);
  sigset_t before;
  sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t parent = getpid();
  const pid_t keeper = fork();
  if (keeper == 0) Keep(parent, function, signals);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return keeper;
}

}  // namespace waitgraph
