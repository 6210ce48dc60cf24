#include "libwaitgraph/process/live_machine.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <thread>

#include "libwaitgraph/process/live_descriptors.h"
#include "libwaitgraph/process/live_process.h"
#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/process/thread_files.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

std::optional<std::vector<pid_t>> ReadChildren(pid_t pid) {
  std::vector<pid_t> children;
  const std::optional<std::vector<pid_t>> tids = ListNumbers(fmt::format("/proc/{}/task", pid));
  if (!tids) return MeansGone(errno) ? std::optional(children) : std::nullopt;
  for (const pid_t tid : *tids) {
    const std::optional<std::string> list =
        ReadFile(fmt::format("/proc/{}/task/{}/children", pid, tid));
    if (!list && MeansGone(errno)) continue;
    if (!list) return std::nullopt;
    for (const std::string_view word : Words(*list)) {
      if (const auto child = ParseNumber<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

std::optional<std::vector<pid_t>> SearchForChildren(pid_t parent) {
  const std::optional<std::vector<pid_t>> pids = ListNumbers("/proc");
  if (!pids) return std::nullopt;
  std::vector<pid_t> children;
  for (const pid_t pid : *pids) {
    const std::optional<std::string> status = ReadFile(fmt::format("/proc/{}/status", pid));
    if (!status && MeansFailure(errno)) return std::nullopt;
    if (status && ParseNumber<pid_t>(FieldOf(*status, "PPid")) == parent) children.push_back(pid);
  }
  return children;
}

class LiveMachine final : public Machine {
 public:
  explicit LiveMachine(size_t kept_descriptors) : threads_(kept_descriptors) {}

  std::optional<std::chrono::nanoseconds> CpuTimeOf(pid_t pid) override {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
      return std::nullopt;
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }

  Time Now() override { return std::chrono::steady_clock::now(); }
  void Pause(std::chrono::microseconds time) override { std::this_thread::sleep_for(time); }

  absl::StatusOr<std::unique_ptr<ProcessView>> Look(pid_t pid) override {
    return ReadLiveProcess(*this, pid);
  }

  std::optional<std::vector<pid_t>> ListProcesses() override { return ListNumbers("/proc"); }

  Horizon FindHorizon() override {
    constexpr std::string_view kOutermost = "pid:[4026531836]";  // PROC_PID_INIT_INO
    return {.has_outer_namespace = ReadLink("/proc/self/ns/pid") != kOutermost,
            .hides_other_users = StatusOf(1).empty()};
  }

  std::optional<std::vector<pid_t>> ListChildren(pid_t pid) override {
    static const bool kernel_lists_children = ReadFile("/proc/thread-self/children").has_value();
    std::optional<std::vector<pid_t>> children =
        kernel_lists_children ? ReadChildren(pid) : std::nullopt;
    return children ? children : SearchForChildren(pid);
  }

  std::string NameOf(pid_t pid) override { return NameInStatus(StatusOf(pid)); }

  std::optional<pid_t> ProcessOfThread(pid_t tid) override {
    return ParseNumber<pid_t>(FieldOf(StatusOf(tid), "Tgid"));
  }

  std::optional<ThreadFacts> ReadThread(pid_t pid, pid_t tid) override {
    return threads_.ReadThread(pid, tid);
  }

  bool IsFrozen(pid_t pid) override { return IsInFrozenCgroup(pid); }

  bool SharePidNamespace(pid_t one, pid_t other) override {
    const std::optional<std::string> name = ReadLink(fmt::format("/proc/{}/ns/pid", one));
    return name && name == ReadLink(fmt::format("/proc/{}/ns/pid", other));
  }

  std::optional<pid_t> PidAsSeenBy(pid_t parent, pid_t child) override {
    const size_t depth = Words(FieldOf(StatusOf(parent), "NSpid")).size();
    const std::string status = StatusOf(child);
    const std::vector<std::string_view> ids = Words(FieldOf(status, "NSpid"));
    return depth > 0 && depth <= ids.size() ? ParseNumber<pid_t>(ids[depth - 1]) : std::nullopt;
  }

  std::unique_ptr<Descriptors> OpenDescriptors() override {
    return std::make_unique<LiveDescriptors>();
  }

 private:
  ThreadFiles threads_;
};

}  // namespace

Machine& ThisMachine() {
  static LiveMachine machine(0);
  return machine;
}

std::unique_ptr<Machine> ThisMachineKeepingFiles() {
  // Each costs the kernel a page.
  constexpr rlim_t kMaxKept = 8192;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::make_unique<LiveMachine>(std::min(descriptors.rlim_cur / 2, kMaxKept));
}

}  // namespace waitgraph
