#include "libwaitgraph/process/ptrace_stop.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace waitgraph {
namespace {

constexpr auto kStopTimeout = std::chrono::milliseconds(200);
constexpr auto kSpinTime = std::chrono::microseconds(200);

// With SEIZE and INTERRUPT no signal is sent, and the kernel resumes the thread if we die. Polling
// takes the place of waitpid, which could consume the exit status of our own child.
void StopAndVisit(pid_t tid, const StopVisitor& visit) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) return;
  ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  OwnArchitecture::KernelRegisters kernel{};
  iovec destination{&kernel, sizeof(kernel)};
  for (const auto start = std::chrono::steady_clock::now();
       ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &destination) != 0;) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kStopTimeout) return;
    if (waited > kSpinTime) std::this_thread::sleep_for(kSpinTime);
    sched_yield();
  }
  visit(Registers::From<OwnArchitecture>(kernel.Pc(), kernel.ByDwarfNumber()));
  // If a signal got there first, the thread has stopped for that, and must still receive it.
  siginfo_t cause{};
  const bool stopped_for_signal = ptrace(PTRACE_GETSIGINFO, tid, nullptr, &cause) == 0 &&
                                  cause.si_code >> 8 != PTRACE_EVENT_STOP;
  ptrace(PTRACE_DETACH, tid, nullptr, static_cast<long>(stopped_for_signal ? cause.si_signo : 0));
}

}  // namespace

void WhileStopped(pid_t tid, const std::function<bool()>& is_safe, const StopVisitor& visit) {
  // A thread that has not stopped cannot be detached from, except by its tracer's exit. So the
  // tracer is a thread of its own.
  std::thread([&] {
    if (is_safe()) StopAndVisit(tid, visit);
  }).join();
}

}  // namespace waitgraph
