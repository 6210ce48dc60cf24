#include "cli/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/monitor/last_look.h"
#include "libwaitgraph/monitor/process_handle.h"
#include "libwaitgraph/util/own_signals.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph::cli {
namespace {

sigset_t InterceptedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                           SIGWINCH, SIGABRT, SIGPWR, SIGTSTP, SIGCONT}) {
    sigaddset(&signals, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&signals, signal);
  return signals;
}

absl::Status CannotRun(const std::string& name, int error) {
  if (error == ENOENT) {
    return absl::NotFoundError(
        fmt::format("cannot find \"{}\"; check its spelling and PATH, or give its path", name));
  }
  return absl::PermissionDeniedError(fmt::format(
      "cannot run \"{}\" ({}); check that it is an executable file", name, std::strerror(error)));
}

absl::Status CannotStart() {
  return absl::UnavailableError(
      fmt::format("cannot start a process ({}); check the limits on processes and descriptors",
                  std::strerror(errno)));
}

}  // namespace

absl::StatusOr<Child> Child::Start(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const sigset_t intercepted = InterceptedSignals();
  sigset_t inherited_mask;
  sigprocmask(SIG_BLOCK, &intercepted, &inherited_mask);
  // If SIGCHLD were ignored, the kernel would discard the exit status.
  const sighandler_t inherited_action = std::signal(SIGCHLD, SIG_DFL);
  Child child;
  child.signals_ = UniqueFd(signalfd(-1, &intercepted, SFD_CLOEXEC | SFD_NONBLOCK));
  // Without the pipe, the status alone tells that the command could not be run.
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ends = {-1, -1};
  const UniqueFd failure(ends[0]);
  UniqueFd failure_writer(ends[1]);

  child.pid_ = fork();
  if (child.pid_ < 0) return CannotStart();
  if (child.pid_ == 0) {
    std::signal(SIGCHLD, inherited_action);
    sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    execvp(arguments.front(), arguments.data());
    const int error = errno;
    WriteAll(failure_writer.get(), {reinterpret_cast<const char*>(&error), sizeof(error)});
    _exit(error == ENOENT ? kNotFoundStatus : kCannotRunStatus);
  }
  failure_writer = UniqueFd();
  if (int error = 0; read(failure.get(), &error, sizeof(error)) == sizeof(error)) {
    waitpid(child.pid_, nullptr, 0);
    return CannotRun(command.front(), error);
  }
  // A report must not stop a background job, even with `stty tostop`.
  std::signal(SIGTTOU, SIG_IGN);
  return child;
}

std::optional<Child::Received> Child::TakeSignal() const {
  const sigset_t intercepted = InterceptedSignals();
  constexpr timespec kNoWait{};
  siginfo_t info{};
  if (sigtimedwait(&intercepted, &info, &kNoWait) > 0)
    return Received{info.si_signo, info.si_code, info.si_pid};
  // A sandbox may forbid either way of taking it.
  signalfd_siginfo queued{};
  if (errno == EAGAIN || read(signals_.get(), &queued, sizeof(queued)) <= 0) return std::nullopt;
  return Received{static_cast<int>(queued.ssi_signo), queued.ssi_code,
                  static_cast<pid_t>(queued.ssi_pid)};
}

std::optional<int> Child::TakeChange() {
  int status = 0;
  const pid_t changed = waitpid(pid_, &status, WNOHANG | WUNTRACED);
  if (changed >= 0) return changed == pid_ ? std::optional(status) : std::nullopt;
  // A sandbox may forbid either way of waiting.
  siginfo_t info{};
  if (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WSTOPPED | WNOHANG) == 0) {
    if (info.si_pid != pid_) return std::nullopt;
    if (info.si_code == CLD_STOPPED) return W_STOPCODE(info.si_status);
    return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
  }
  if (!ProcessHandle(pid_).HasExited()) return std::nullopt;
  has_lost_status_ = true;
  return W_EXITCODE(protocol::kFailureStatus, 0);
}

std::optional<int> Child::Poll(absl::FunctionRef<void(int signal)> before_ending) {
  while (const std::optional<Received> received = TakeSignal()) {
    const auto [signal, code, sender] = *received;
    if (signal == SIGCHLD) continue;
    // The terminal signals the whole group, and so does a command that signals us at all. But a
    // hang-up goes to the session's leader alone.
    const bool is_own_hangup = signal == SIGHUP && getsid(0) == getpid();
    const bool has_it_too = (code == SI_KERNEL && !is_own_hangup) || sender == pid_;
    was_asked_to_stop_ |= signal == SIGTSTP;
    if (IsEndingSignal(signal)) {
      ending_signal_ = signal;
      before_ending(signal);
    }
    if (!has_it_too && !status_) kill(pid_, signal);
  }
  const std::optional<int> status = status_ ? status_ : TakeChange();
  if (!status || !WIFSTOPPED(*status)) return status_ = status;
  // The shell learns of a job-control stop through us. A SIGSTOP out of the blue is somebody's
  // private doing, and they would continue only the command.
  if (std::exchange(was_asked_to_stop_, false) || WSTOPSIG(*status) != SIGSTOP)
    RaiseWithDefaultAction(SIGTSTP);
  return std::nullopt;
}

}  // namespace waitgraph::cli
