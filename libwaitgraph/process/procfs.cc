#include "libwaitgraph/process/procfs.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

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

// status writes a newline in a name as \n, and a backslash doubled.
std::string NameInStatus(std::string_view status) {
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

ThreadFacts ParseThreadStatus(pid_t tid, std::string_view status) {
  return {.tid = tid,
          .inner_tid = InnermostId(status, tid),
          .name = NameInStatus(status),
          .state = StateFrom(FieldOf(status, "State")),
          .sleeps = ParseNumber<uint64_t>(FieldOf(status, "voluntary_ctxt_switches")).value_or(0),
          .blocked_signals = ParseNumber<uint64_t>(FieldOf(status, "SigBlk"), 16).value_or(0)};
}

// "NUMBER ARG0 ... ARG5 SP PC", or "-1 SP PC" outside a call, or "running".
void ParseSystemCall(std::string_view text, ThreadFacts& thread) {
  const std::vector<std::string_view> words = Words(text);
  if (words.size() == 1 && thread.state == RunState::kSleeping) thread.state = RunState::kRunning;
  if (words.size() < 3) return;
  const auto hex = [&](size_t i) {
    return ParseNumber<uint64_t>(words[i].substr(2), 16).value_or(0);
  };
  thread.registers = Registers::At(Address{hex(words.size() - 1)}, Address{hex(words.size() - 2)});
  if (words.size() != 9) return;
  SystemCall& call = thread.call.emplace();
  call.number = ParseNumber<long>(words[0]).value_or(-1);
  for (size_t i = 0; i < call.arguments.size(); ++i) call.arguments.at(i) = hex(i + 1);
#ifdef SYS_poll
  // A stop hides which call it is. Of those that it can be, only poll has -1 for "no timeout" here.
  const bool is_futex = (static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT ||
                        (static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
  if (call.number == SYS_restart_syscall && static_cast<int32_t>(call.arguments[2]) == -1 &&
      !is_futex)
    call.number = SYS_poll;
#endif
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

// lock:  1: POSIX  ADVISORY  WRITE 4121 fe:01:1835 0 EOF
std::vector<HeldFileLock> ParseFileLocks(std::string_view fdinfo) {
  std::vector<HeldFileLock> locks;
  for (const std::string_view line : Lines(fdinfo)) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() != 9 || words[0] != "lock:" || words[3] != "ADVISORY") continue;
    const std::string_view type = words[2];
    locks.push_back({type == "FLOCK"   ? FileLockFamily::kFlock
                     : type == "POSIX" ? FileLockFamily::kPosix
                                       : FileLockFamily::kOpenFile,
                     words[4] == "READ", ParseNumber<int64_t>(words[7]).value_or(0),
                     ParseNumber<int64_t>(words[8]).value_or(INT64_MAX),
                     std::string(type.begin(), line.end())});
  }
  return locks;
}

// Each has the lines "signal: 34/0000000000000000" and then "notify: signal/pid.4121".
uint64_t ParseTimerSignals(std::string_view timers) {
  uint64_t signals = 0;
  int signal = 0;
  for (const std::string_view line : Lines(timers)) {
    const std::vector<std::string_view> words = Split(line, " /");
    if (words.size() < 2) continue;
    if (words[0] == "signal:") signal = ParseNumber<int>(words[1]).value_or(0);
    if (words[0] == "notify:" && words[1] != "none" && signal > 0 && signal <= 64)
      signals |= SignalBit(signal);
  }
  return signals;
}

bool MeansGone(int error) { return error == ENOENT || error == ESRCH; }

bool MeansFailure(int error) { return !MeansGone(error) && error != EACCES && error != EPERM; }

bool IsExiting(pid_t tid) {
  constexpr uint64_t kExiting = 0x4;  // PF_EXITING
  return (StatField(tid, kFlagsField).value_or(kExiting) & kExiting) != 0;
}

bool HasExited(pid_t pid) {
  const std::optional<std::string> status = ReadFile(fmt::format("/proc/{}/status", pid));
  if (!status) return MeansGone(errno);
  return StateFrom(FieldOf(*status, "State")) == RunState::kExited &&
         FieldOf(*status, "Threads") == "1";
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

std::vector<pid_t> ListThreads(pid_t pid) {
  return ListNumbers(fmt::format("/proc/{}/task", pid)).value_or(std::vector<int>());
}

std::string LiveTaskFolder(pid_t pid) {
  std::string folder = fmt::format("/proc/{}", pid);
  if (ReadLink(folder + "/root") || errno != ENOENT) return folder;
  for (const pid_t tid : ListThreads(pid)) {
    std::string task = fmt::format("{}/task/{}", folder, tid);
    if (ReadLink(task + "/root")) return task;
  }
  return folder;
}

bool IsDumpingCore(pid_t pid) { return FieldOf(StatusOf(pid), "CoreDumping") == "1"; }

// Its lines are "6:freezer:/path" in version 1, and "0::/path" in version 2.
bool IsInFrozenCgroup(pid_t pid) {
  const std::string groups = ReadFile(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  return std::ranges::any_of(Lines(groups), [](std::string_view line) {
    const std::string_view path = line.substr(std::min(line.find('/'), line.size()));
    const auto has = [&](std::string_view mount, std::string_view file, std::string_view text) {
      const std::string name = fmt::format("/sys/fs/cgroup{}{}/{}", mount, path, file);
      return Contains(ReadFile(name).value_or(""), text);
    };
    if (Contains(line, ":freezer:")) return has("/freezer", "freezer.state", "FROZEN");
    return line.starts_with("0::") &&
           (has("", "cgroup.events", "frozen 1") || has("/unified", "cgroup.events", "frozen 1"));
  });
}

}  // namespace waitgraph
