#include "libwaitgraph/process/procfs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// PF_KTHREAD, in the flags field of stat.
constexpr uint64_t kExiting = 0x4;
constexpr uint64_t kKernelThread = 0x200000;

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

RunState StateFrom(std::string_view text) {
  switch (text.empty() ? '?' : text.front()) {
    case 'R':
      return RunState::kRunning;
    case 'S':
      return RunState::kSleeping;
    case 'D':
      return RunState::kUninterruptible;
    case 'T':
    case 't':
      return RunState::kStopped;
    case 'Z':
    case 'X':
      return RunState::kExited;
    default:
      return RunState::kUnknown;
  }
}

// status writes a newline in a name as \n, and a backslash doubled.
std::string NameFrom(std::string_view status) {
  constexpr std::string_view kHeading = "Name:\t";
  if (!status.starts_with(kHeading)) return "";
  const std::string_view escaped = status.substr(0, status.find('\n')).substr(kHeading.size());
  std::string name;
  for (size_t i = 0; i < escaped.size(); ++i) {
    const bool is_escape = escaped[i] == '\\' && i + 1 < escaped.size();
    i += is_escape ? 1 : 0;
    name += is_escape && escaped[i] == 'n' ? '\n' : escaped[i];
  }
  return name;
}

pid_t InnermostId(std::string_view status, pid_t outer) {
  const std::vector<std::string_view> ids = Words(FieldOf(status, "NSpid"));
  return ids.empty() ? outer : ParseNumber<pid_t>(ids.back()).value_or(outer);
}

// "NUMBER ARG0 ... ARG5 SP PC", or "-1 SP PC" outside a call, or "running".
void ParseSystemCall(std::string_view text, ThreadState& thread) {
  const std::vector<std::string_view> words = Words(text);
  if (words.size() == 1 && thread.state == RunState::kSleeping) thread.state = RunState::kRunning;
  if (words.size() < 3) return;
  const auto hex = [&](size_t i) {
    return ParseNumber<uint64_t>(words[i].substr(2), 16).value_or(0);
  };
  Registers& registers = thread.registers.emplace();
  registers.pc = Address{hex(words.size() - 1)};
  registers.general[Registers::kStackPointer] = hex(words.size() - 2);
  if (words.size() != 9) return;
  SystemCall& call = thread.call.emplace();
  call.number = ParseNumber<long>(words[0]).value_or(-1);
  for (size_t i = 0; i < call.arguments.size(); ++i) call.arguments.at(i) = hex(i + 1);
}

std::vector<Mapping> ParseMappings(std::string_view text) {
  std::vector<Mapping> mappings;
  for (const std::string_view line : Lines(text)) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() < 5 || words[1].size() != 4) continue;
    const auto hex = [](std::string_view word) {
      return ParseNumber<uint64_t>(word, 16).value_or(0);
    };
    const size_t dash = words[0].find('-');
    const size_t colon = words[3].find(':');
    mappings.push_back(
        {.start = Address{hex(words[0].substr(0, dash))},
         .end = Address{hex(words[0].substr(dash + 1))},
         .offset = hex(words[2]),
         .device = hex(words[3].substr(0, colon)) << 32 | hex(words[3].substr(colon + 1)),
         .inode = ParseNumber<uint64_t>(words[4]).value_or(0),
         .is_shared = words[1][3] == 's',
         .is_executable = words[1][2] == 'x'});
    if (words.size() > 5) mappings.back().path.assign(words[5].begin(), line.end());
  }
  return mappings;
}

// The name in the second field may hold anything, so fields count from the last parenthesis.
std::optional<uint64_t> StatField(pid_t pid, size_t number) {
  const std::string stat = ReadFile(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::vector<std::string_view> words =
      Words(std::string_view(stat).substr(stat.rfind(')') + 1));
  return number - 3 < words.size() ? ParseNumber<uint64_t>(words[number - 3]) : std::nullopt;
}

std::string StatusOf(pid_t pid) {
  return ReadFile(fmt::format("/proc/{}/status", pid)).value_or("");
}

// A thread that is on its way out has no memory, which must not be taken for a lack of permission.
// Returns false if all of them are.
bool OpenThroughAThread(ProcessFacts& process) {
  for (const ThreadState& thread : process.threads) {
    if (thread.state == RunState::kExited) continue;
    const std::string folder = fmt::format("/proc/{}/task/{}", process.pid, thread.tid);
    UniqueFd memory(open((folder + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
    if (!memory && (StatField(thread.tid, 9).value_or(kExiting) & kExiting) != 0) continue;
    if (memory) process.memory = std::make_shared<ProcessMemory>(std::move(memory));
    process.root = folder + "/root";
    if (const std::optional<std::string> program = ReadLink(folder + "/exe")) {
      process.name = BaseName(WithoutDeletedMark(*program));
    }
    return true;
  }
  return false;
}

}  // namespace

std::string_view FieldOf(std::string_view text, std::string_view name) {
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    if ((at != 0 && text[at - 1] != '\n') || !text.substr(at + name.size()).starts_with(':'))
      continue;
    const std::string_view rest = text.substr(at + name.size() + 1);
    return Trimmed(rest.substr(0, rest.find('\n')));
  }
  return "";
}

std::optional<ThreadState> ReadLiveThread(pid_t pid, pid_t tid) {
  const std::string folder = fmt::format("/proc/{}/task/{}/", pid, tid);
  const std::optional<std::string> status = ReadFile(folder + "status");
  if (!status) return std::nullopt;
  ThreadState thread{
      .tid = tid,
      .inner_tid = InnermostId(*status, tid),
      .name = NameFrom(*status),
      .state = StateFrom(FieldOf(*status, "State")),
      .sleeps = ParseNumber<uint64_t>(FieldOf(*status, "voluntary_ctxt_switches")).value_or(0)};
  if (thread.state != RunState::kRunning && thread.state != RunState::kExited) {
    ParseSystemCall(ReadFile(folder + "syscall").value_or(""), thread);
  }
  return thread;
}

absl::StatusOr<ProcessFacts> ReadLiveProcess(pid_t pid) {
  const std::string status = StatusOf(pid);
  if (status.empty()) {
    return absl::NotFoundError(fmt::format("there is no process {}; look its pid up with ps", pid));
  }
  const uint64_t flags = StatField(pid, 9).value_or(0);
  if ((flags & kKernelThread) != 0) {
    return absl::InvalidArgumentError(
        fmt::format("{} is a kernel thread; give the pid of a program", pid));
  }
  ProcessFacts process{
      .pid = pid,
      .inner_pid = InnermostId(status, pid),
      .name = NameFrom(status),
      .is_live = true,
      .forked_without_exec = (flags & kForkedWithoutExec) != 0,
      .caught_signals = ParseNumber<uint64_t>(FieldOf(status, "SigCgt"), 16).value_or(0)};
  for (const pid_t tid :
       ListNumbers(fmt::format("/proc/{}/task", pid)).value_or(std::vector<int>())) {
    if (auto thread = ReadLiveThread(pid, tid)) process.threads.push_back(*std::move(thread));
  }
  if (std::ranges::all_of(process.threads, [](const ThreadState& thread) {
        return thread.state == RunState::kExited;
      })) {
    return absl::FailedPreconditionError(fmt::format(
        "process {} has exited and is a zombie; look at its parent {}, which has not waited for it",
        pid, FieldOf(status, "PPid")));
  }
  if (!OpenThroughAThread(process)) {
    return absl::NotFoundError(
        fmt::format("process {} exited while it was being read; start it with waitgraph run to see "
                    "it to the end",
                    pid));
  }
  process.read_mappings = [pid] {
    return ParseMappings(ReadFile(LiveTaskFolder(pid) + "/maps").value_or(""));
  };
  return process;
}

bool IsStillWaiting(const Target& target, const ThreadState& thread) {
  if (const ledger::Wait* wait = RecordedWait(thread)) {
    return target.ledger->WaitTokenOf(thread.recorded->slot) == wait->token;
  }
  const std::optional<ThreadState> now = ReadLiveThread(target.pid, thread.tid);
  return now && now->sleeps == thread.sleeps && now->call == thread.call;
}

std::optional<pid_t> ProcessOfThread(pid_t tid) {
  return ParseNumber<pid_t>(FieldOf(StatusOf(tid), "Tgid"));
}

bool HasThread(const Target& target, pid_t inner_tid) {
  const auto tids =
      ListNumbers(fmt::format("/proc/{}/task", target.pid)).value_or(std::vector<int>());
  return std::ranges::any_of(tids, [&](pid_t tid) {
    if (target.pid == target.inner_pid && tid != inner_tid) return false;
    const std::optional<ThreadState> thread = ReadLiveThread(target.pid, tid);
    return thread && thread->inner_tid == inner_tid && thread->state != RunState::kExited;
  });
}

bool IsDumpingCore(pid_t pid) { return FieldOf(StatusOf(pid), "CoreDumping") == "1"; }

bool SharePidNamespace(pid_t one, pid_t other) {
  const std::optional<std::string> name = ReadLink(fmt::format("/proc/{}/ns/pid", one));
  return name && name == ReadLink(fmt::format("/proc/{}/ns/pid", other));
}

std::optional<pid_t> PidAsSeenBy(pid_t parent, pid_t child) {
  const size_t depth = Words(FieldOf(StatusOf(parent), "NSpid")).size();
  const std::string status = StatusOf(child);
  const std::vector<std::string_view> ids = Words(FieldOf(status, "NSpid"));
  return depth > 0 && depth <= ids.size() ? ParseNumber<pid_t>(ids[depth - 1]) : std::nullopt;
}

std::string ProcessName(pid_t pid) { return NameFrom(StatusOf(pid)); }

std::vector<pid_t> ChildrenOf(pid_t pid) {
  static const bool kernel_lists_children = ReadFile("/proc/thread-self/children").has_value();
  std::vector<pid_t> children;
  if (!kernel_lists_children) {
    children = ListNumbers("/proc").value_or(children);
    std::erase_if(children, [pid](pid_t other) { return StatField(other, 4) != pid; });
    return children;
  }
  for (const pid_t tid : ListNumbers(fmt::format("/proc/{}/task", pid)).value_or(children)) {
    const std::string list =
        ReadFile(fmt::format("/proc/{}/task/{}/children", pid, tid)).value_or("");
    for (const std::string_view word : Words(list)) {
      if (const auto child = ParseNumber<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

std::string LiveTaskFolder(pid_t pid) {
  std::string folder = fmt::format("/proc/{}", pid);
  if (ReadLink(folder + "/root") || errno != ENOENT) return folder;
  for (const pid_t tid : ListNumbers(folder + "/task").value_or(std::vector<int>())) {
    std::string task = fmt::format("{}/task/{}", folder, tid);
    if (ReadLink(task + "/root")) return task;
  }
  return folder;
}

std::string ExplainDeniedAccess(pid_t pid) {
  return fmt::format(
      "no permission to read process {}; run with sudo, lower Yama's restriction (sysctl "
      "kernel.yama.ptrace_scope=0), or give the container --cap-add=SYS_PTRACE",
      pid);
}

}  // namespace waitgraph
