#include "libwaitgraph/monitor/ender.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {

void Ender::End(std::vector<ProcessHandle> processes) {
  // A handler for SIGABRT may itself hang on the deadlock.
  constexpr auto kAbortPatience = std::chrono::seconds(5);
  std::vector<std::string> names;
  names.reserve(processes.size());
  for (const ProcessHandle& process : processes) names.push_back(std::to_string(process.pid()));
  Say(fmt::format("ending {} {} with {}", names.size() == 1 ? "process" : "processes",
                  JoinWords(names), aborts_ ? "SIGABRT" : "SIGKILL"));
  // The first process goes first, so that it is not woken by the end of another and exits with 0.
  std::partition(processes.begin(), processes.end(),
                 [&](const ProcessHandle& each) { return each.pid() == first_pid_; });
  for (ProcessHandle& process : processes) {
    if (!Send(process, aborts_ ? SIGABRT : SIGKILL)) continue;
    ended_.insert(process.pid());
    if (aborts_) aborted_.push_back({std::move(process), clock_.Now() + kAbortPatience});
  }
}

void Ender::KillSurvivors() {
  std::erase_if(aborted_, [&](const Aborted& aborted) {
    if (aborted.process.HasExited()) return true;
    if (clock_.Now() < aborted.kill_at || (IsProcOurs() && IsDumpingCore(aborted.process.pid())))
      return false;
    // Without a pidfd, an orphan that nobody reaps may never be seen to exit.
    return !Send(aborted.process, SIGKILL) || aborted.process.descriptor() < 0;
  });
}

bool Ender::Send(const ProcessHandle& process, int signal) {
  const std::optional<BlindSpot> failure = process.Signal(signal);
  if (failure) reporter_.Note(*failure);
  return !failure;
}

}  // namespace waitgraph
