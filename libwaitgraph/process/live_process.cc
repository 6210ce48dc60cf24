#include "libwaitgraph/process/live_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "libwaitgraph/process/loaded_files.h"
#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/process/profiler.h"
#include "libwaitgraph/process/ptrace_stop.h"
#include "libwaitgraph/process/system_calls.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr uint64_t kKernelThread = 0x200000;  // PF_KTHREAD

constexpr uint64_t kMaxStackCopy = uint64_t{256} << 10;
constexpr int kSampleAttempts = 5;
// For a sleeper that has just woken, and may have to wait for a processor.
constexpr int kMaxPausesForASleeper = 20;

// Unlike process_vm_readv, the file stays bound to one program: it never reads what exec put there.
class ProcessMemory final : public Memory {
 public:
  explicit ProcessMemory(UniqueFd fd) : fd_(std::move(fd)) {}

  size_t ReadSome(Address address, std::span<std::byte> into) const override {
    const ssize_t size = pread(fd_.get(), into.data(), into.size(), static_cast<off_t>(address));
    return size > 0 ? static_cast<size_t>(size) : 0;
  }

 private:
  UniqueFd fd_;
};

class LiveProcess final : public ProcessView {
 public:
  LiveProcess(Basics basics, std::string root)
      : ProcessView(std::move(basics)), root_(std::move(root)) {}

  bool IsStillAsleep(const ThreadFacts& thread) const override {
    const std::optional<ThreadFacts> now = ReadAgain(thread.tid);
    return now && now->sleeps == thread.sleeps && now->call == thread.call;
  }

  // It may have started after the threads were listed.
  bool MayHaveThread(pid_t inner_tid) const override {
    const auto may_be_it = [&](pid_t tid) {
      const std::optional<ThreadFacts> thread = ReadAgain(tid);
      if (!thread) return !MeansGone(errno);
      return thread->inner_tid == inner_tid && thread->state != RunState::kExited;
    };
    if (facts().pid == facts().inner_pid) return may_be_it(inner_tid) || !ReadAgain(facts().pid);
    const std::vector<pid_t> tids = ListThreads(facts().pid);
    return tids.empty() || std::ranges::any_of(tids, may_be_it);
  }

  std::optional<ThreadSample> SampleWithoutStopping(const ThreadFacts& thread) const override {
    for (int attempt = 0; attempt < kSampleAttempts; ++attempt) {
      std::optional<ThreadFacts> before = ReadAgain(thread.tid);
      while (before && before->state == RunState::kRunning && thread.call && pauses_left_ > 0) {
        --pauses_left_;
        machine()->Pause(std::chrono::milliseconds(1));
        before = ReadAgain(thread.tid);
      }
      if (!before || !before->registers) continue;
      ThreadSample sample = CopyStack(*before->registers);
      if (IsStillAsleep(*before)) return sample;
    }
    return std::nullopt;
  }

  std::optional<ThreadSample> SampleByStopping(const ThreadFacts& thread,
                                               bool has_woken) const override {
    mappings();  // Read now, not while the thread is stopped.
    std::optional<ThreadSample> sample;
    WhileStopped(
        thread.tid, [&] { return IsSafeToStop(thread, has_woken); },
        [&](const Registers& registers) { sample = CopyStack(registers); });
    return sample;
  }

  std::vector<std::vector<ThreadSample>> SampleRunning(
      const std::vector<pid_t>& tids) const override {
    return ProfileThreads(tids, memory());
  }

  std::unique_ptr<Symbolizer> OpenSymbols(SymbolRequest request) const override {
    return OpenLoadedFiles(*this, {.root = root_}, std::move(request));
  }

 private:
  std::vector<Mapping> ReadMappings() const override {
    const std::optional<std::string> maps = ReadFile(LiveTaskFolder(facts().pid) + "/maps");
    if (!maps && !MeansGone(errno) && errno != EACCES)
      NoteGap(UnreadableFile(facts(), "maps", errno));
    return ParseMappings(maps.value_or(""));
  }

  std::optional<ThreadFacts> ReadAgain(pid_t tid) const {
    return machine()->ReadThread(facts().pid, tid);
  }

  ThreadSample CopyStack(const Registers& registers) const {
    const Address sp = registers.sp();
    const Mapping* stack = MappingAt(sp);
    const uint64_t size = stack != nullptr ? Raw(stack->end) - Raw(sp) : kMaxStackCopy;
    return {registers, std::make_shared<CopiedMemory>(
                           sp, memory()->ReadArray<std::byte>(sp, std::min(size, kMaxStackCopy)))};
  }

  // A thread that has not slept since the last look is computing. One that has may be about to
  // enter a call that a stop would cut short.
  bool IsSafeToStop(const ThreadFacts& before, bool has_woken) const {
    const std::optional<ThreadFacts> now = ReadAgain(before.tid);
    if (!now) return false;
    if (now->state == RunState::kRunning) {
      return before.state == RunState::kRunning && !has_woken && now->sleeps == before.sleeps;
    }
    if (now->state == RunState::kStopped) return true;
    return now->state == RunState::kSleeping && now->call &&
           SurvivesStop(*now->call, facts().pid, *memory(), *machine()->OpenDescriptors());
  }

  std::string root_;
  mutable int pauses_left_ = kMaxPausesForASleeper;  // For all threads together.
};

// Returns the errno if some may be missing.
int ReadThreads(Machine& machine, ProcessView::Basics& process) {
  const pid_t pid = process.facts.pid;
  const std::optional<std::vector<int>> tids = ListNumbers(fmt::format("/proc/{}/task", pid));
  if (!tids) return MeansGone(errno) ? 0 : errno;
  int error = 0;
  for (const pid_t tid : *tids) {
    if (auto thread = machine.ReadThread(pid, tid)) {
      process.threads.push_back(*std::move(thread));
    } else if (!MeansGone(errno)) {
      error = errno;
    }
  }
  return error;
}

void NoteUnreadCalls(ProcessView::Basics& process) {
  const auto unread = std::ranges::find_if(process.threads, [](const ThreadFacts& thread) {
    return thread.call_error != 0 && !IsExiting(thread.tid);
  });
  if (unread == process.threads.end()) return;
  process.gaps.push_back({.kind = BlindSpotKind::kNoSystemCalls,
                          .name = process.facts.name,
                          .pid = process.facts.pid,
                          .detail = std::strerror(unread->call_error)});
}

// Some kernels have no such file. That hides no wait, so it is no gap.
void ReadTimers(ProcessView::Basics& process) {
  const std::optional<std::string> timers =
      ReadFile(fmt::format("/proc/{}/timers", process.facts.pid));
  if (!timers && MeansFailure(errno))
    process.gaps.push_back(UnreadableFile(process.facts, "timers", errno));
  process.facts.timer_signals = timers ? ParseTimerSignals(*timers) : ~uint64_t{0};
}

absl::Status CannotRead(pid_t pid, int error) {
  return absl::UnavailableError(fmt::format("cannot read /proc/{}: {}", pid, std::strerror(error)));
}

// A thread that is on its way out has no memory, which must not be taken for a lack of permission.
// Returns null if all of them are.
std::unique_ptr<ProcessView> OpenThroughAThread(ProcessView::Basics process) {
  for (const ThreadFacts& thread : process.threads) {
    if (thread.state == RunState::kExited) continue;
    const std::string folder = fmt::format("/proc/{}/task/{}", process.facts.pid, thread.tid);
    UniqueFd memory(open((folder + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
    const int error = memory ? 0 : errno;
    if (!memory && IsExiting(thread.tid)) continue;
    if (memory) process.memory = std::make_shared<ProcessMemory>(std::move(memory));
    if (const std::optional<std::string> program = ReadLink(folder + "/exe")) {
      process.facts.name = BaseName(WithoutDeletedMark(*program));
    }
    ReadTimers(process);
    if (error == 0) {
      NoteUnreadCalls(process);
    } else if (error != EACCES && error != EPERM) {
      process.gaps.push_back(UnreadableFile(process.facts, "mem", error));
    }
    return std::make_unique<LiveProcess>(std::move(process), folder + "/root");
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ProcessView>> ReadLiveProcess(Machine& machine, pid_t pid) {
  const std::optional<std::string> read = ReadFile(fmt::format("/proc/{}/status", pid));
  if (!read && !MeansGone(errno)) return CannotRead(pid, errno);
  const std::string status = read.value_or("");
  if (status.empty()) {
    return absl::NotFoundError(fmt::format("there is no process {}; look its pid up with ps", pid));
  }
  const uint64_t flags = StatField(pid, kFlagsField).value_or(0);
  if ((flags & kKernelThread) != 0) {
    return absl::InvalidArgumentError(
        fmt::format("{} is a kernel thread; give the pid of a program", pid));
  }
  ProcessView::Basics process{
      .facts = {.pid = pid,
                .inner_pid = InnermostId(status, pid),
                .name = NameInStatus(status),
                .forked_without_exec = (flags & kForkedWithoutExec) != 0,
                .caught_signals = ParseNumber<uint64_t>(FieldOf(status, "SigCgt"), 16).value_or(0)},
      .machine = &machine};
  // A thread that is left out would be taken for one that has exited.
  if (const int error = ReadThreads(machine, process); error != 0) return CannotRead(pid, error);
  if (std::ranges::all_of(process.threads, [](const ThreadFacts& thread) {
        return thread.state == RunState::kExited;
      })) {
    return absl::FailedPreconditionError(fmt::format(
        "process {} has exited and is a zombie; look at its parent {}, which has not waited for it",
        pid, FieldOf(status, "PPid")));
  }
  std::unique_ptr<ProcessView> view = OpenThroughAThread(std::move(process));
  if (view == nullptr) return ExitedWhileRead(pid);
  return view;
}

absl::Status ExitedWhileRead(pid_t pid) {
  return absl::NotFoundError(fmt::format(
      "process {} exited while it was being read; start it with waitgraph run to see it to the end",
      pid));
}

}  // namespace waitgraph
