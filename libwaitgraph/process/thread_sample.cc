#include "libwaitgraph/process/thread_sample.h"

#include <elf.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "libwaitgraph/capture/system_calls.h"
#include "libwaitgraph/process/procfs.h"

namespace waitgraph {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMaxStackCopy = uint64_t{256} << 10;
constexpr int kSampleAttempts = 5;
constexpr auto kStopTimeout = std::chrono::milliseconds(200);
constexpr auto kSpinTime = std::chrono::microseconds(200);

std::vector<std::byte> CopyStack(Target& target, Address sp) {
  const Mapping* stack = target.MappingAt(sp);
  const uint64_t size = stack != nullptr ? Raw(stack->end) - Raw(sp) : kMaxStackCopy;
  return target.memory->ReadArray<std::byte>(sp, std::min(size, kMaxStackCopy));
}

// A thread that has not slept since the last look is computing. One that has may be about to enter
// a call that a stop would cut short.
bool IsSafeToStop(const Target& target, const ThreadState& before) {
  const std::optional<ThreadState> now = ReadLiveThread(target.pid, before.tid);
  if (!now) return false;
  if (now->state == RunState::kRunning) {
    return before.state == RunState::kRunning && !before.has_woken && now->sleeps == before.sleeps;
  }
  if (now->state == RunState::kStopped) return true;
  return now->state == RunState::kSleeping && now->call && SurvivesStop(target, *now->call);
}

// With SEIZE and INTERRUPT no signal is sent, and the kernel resumes the thread if we die. Polling
// takes the place of waitpid, which could consume the exit status of our own child.
std::optional<ThreadSample> StopAndCopy(Target& target, pid_t tid) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) return std::nullopt;
  ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  user_regs_struct kernel{};
  iovec destination{&kernel, sizeof(kernel)};
  for (const auto start = Clock::now();
       ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &destination) != 0;) {
    const auto waited = Clock::now() - start;
    if (waited > kStopTimeout) return std::nullopt;
    if (waited > kSpinTime) std::this_thread::sleep_for(kSpinTime);
    sched_yield();
  }
  const Registers registers = RegistersFrom(kernel);
  ThreadSample sample{registers, CopyStack(target, registers.sp())};
  // If a signal got there first, the thread has stopped for that, and must still receive it.
  siginfo_t cause{};
  const bool stopped_for_signal = ptrace(PTRACE_GETSIGINFO, tid, nullptr, &cause) == 0 &&
                                  cause.si_code >> 8 != PTRACE_EVENT_STOP;
  ptrace(PTRACE_DETACH, tid, nullptr, static_cast<long>(stopped_for_signal ? cause.si_signo : 0));
  return sample;
}

}  // namespace

Registers RegistersFrom(const user_regs_struct& kernel) {
#if defined(__x86_64__)
  return {Address{kernel.rip},
          {kernel.rax, kernel.rdx, kernel.rcx, kernel.rbx, kernel.rsi, kernel.rdi, kernel.rbp,
           kernel.rsp, kernel.r8, kernel.r9, kernel.r10, kernel.r11, kernel.r12, kernel.r13,
           kernel.r14, kernel.r15}};
#else
  Registers registers{Address{kernel.pc}};
  std::ranges::copy(kernel.regs, registers.general.begin());
  registers.general[Registers::kStackPointer] = kernel.sp;
  return registers;
#endif
}

std::optional<ThreadSample> SampleSleepingThread(Target& target, pid_t tid) {
  for (int attempt = 0; attempt < kSampleAttempts; ++attempt) {
    const std::optional<ThreadState> before = ReadLiveThread(target.pid, tid);
    if (!before || !before->registers) continue;
    ThreadSample sample{*before->registers, CopyStack(target, before->registers->sp())};
    if (IsStillWaiting(target, *before)) return sample;
  }
  return std::nullopt;
}

std::optional<ThreadSample> SampleByStopping(Target& target, const ThreadState& thread) {
  target.mappings();  // Read now, not while the thread is stopped.
  std::optional<ThreadSample> sample;
  // A thread that has not stopped cannot be detached from, except by its tracer's exit. So the
  // tracer is a thread of its own.
  std::thread([&] {
    if (IsSafeToStop(target, thread)) sample = StopAndCopy(target, thread.tid);
  }).join();
  return sample;
}

}  // namespace waitgraph
