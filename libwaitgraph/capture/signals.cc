#include "libwaitgraph/capture/signals.h"

#include <algorithm>
#include <csignal>

namespace waitgraph {
namespace {

// These answer what a running thread does. glibc keeps the last two for cancellation and setuid.
constexpr uint64_t kPromptedSignals = [] {
  uint64_t signals = 0;
  for (const int signal :
       {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS, SIGPIPE, SIGXFSZ, 32, 33}) {
    signals |= SignalBit(signal);
  }
  return signals;
}();

}  // namespace

bool MayRunHandler(const Target& target, const std::set<pid_t>& stuck_children) {
  uint64_t deliverable = 0;
  for (const ThreadState& thread : target.threads) {
    if (thread.state != RunState::kExited) deliverable |= ~thread.blocked_signals;
  }
  const uint64_t handled = target.caught_signals & deliverable;
  if ((handled & target.timer_signals) != 0) return true;
  const uint64_t unprompted = handled & ~kPromptedSignals;
  if (unprompted != SignalBit(SIGCHLD) || !target.is_live()) return unprompted != 0;
  const std::optional<std::vector<pid_t>>& children = target.Children();
  return !children || !std::ranges::all_of(
                          *children, [&](pid_t child) { return stuck_children.contains(child); });
}

}  // namespace waitgraph
