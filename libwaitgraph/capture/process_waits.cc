#include "libwaitgraph/capture/process_waits.h"

#include <absl/hash/hash.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Apart from crashes, and from the two signals that glibc keeps for itself.
bool HandlesSignals(const Target& target) {
  uint64_t handled = target.caught_signals;
  for (const int signal : {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS, 32, 33}) {
    handled &= ~(uint64_t{1} << (signal - 1));
  }
  return handled != 0;
}

}  // namespace

void ProcessWaits::Add(const Subject& waiter) {
  const ThreadState& thread = waiter.thread;
  if (!waiter.target.is_live || waiter.target.memory == nullptr || !thread.is_settled ||
      !thread.call || thread.state != RunState::kSleeping) {
    return;
  }
  const SystemCall& call = *thread.call;
  if (call.number == SYS_wait4 || call.number == SYS_waitid) {
    AddChildWait(waiter, call);
  } else if (const auto transfer = AsTransfer(waiter.target, call)) {
    AddTransferWait(waiter, *transfer);
  } else if (const auto request = AsFileLockRequest(waiter.target, call)) {
    AddFileLockWait(waiter, *request);
  }
}

void ProcessWaits::AddChildWait(const Subject& waiter, const SystemCall& call) {
  // A wait for a group or through a descriptor counts as one for any child, which claims less.
  auto wanted = static_cast<pid_t>(call.arguments[0]);
  if (call.number == SYS_waitid)
    wanted = call.arguments[0] == P_PID ? static_cast<pid_t>(call.arguments[1]) : 0;
  const std::vector<pid_t> children = ChildrenOf(waiter.target.pid);
  std::set<pid_t> awaited;
  for (const pid_t child : children) {
    if (wanted <= 0 || PidAsSeenBy(waiter.target.pid, child) == wanted) awaited.insert(child);
  }
  Depend(waiter, {ResourceKind::kProcessExit, "", std::move(awaited)});
}

std::set<pid_t> ProcessWaits::OtherEndOfPipe(const std::string& pipe, Direction direction) {
  const int own_mode = direction == Direction::kIn ? O_RDONLY : O_WRONLY;
  std::set<pid_t> processes;
  for (const OpenFile& file : files().Named(pipe)) {
    const std::optional<int> flags = ParseNumber<int>(FieldOf(file.Info(), "flags"), 8);
    if (!flags || (*flags & O_ACCMODE) != own_mode) processes.insert(file.pid);
  }
  return processes;
}

void ProcessWaits::AddTransferWait(const Subject& waiter, const Transfer& transfer) {
  const Target& target = waiter.target;
  const bool reads = transfer.direction == Direction::kIn;
  const std::string name =
      ReadLink(OpenFile{target.pid, transfer.fd, LiveTaskFolder(target.pid)}.Link()).value_or("");
  Dependency dependency{reads ? ResourceKind::kPipeData : ResourceKind::kPipeRoom, name};
  if (name.starts_with("pipe:")) {
    dependency.processes = OtherEndOfPipe(name, transfer.direction);
  } else if (constexpr std::string_view kSocket = "socket:["; name.starts_with(kSocket)) {
    dependency.kind = reads ? ResourceKind::kSocketData : ResourceKind::kSocketRoom;
    const auto inode =
        ParseNumber<uint64_t>(name.substr(kSocket.size(), name.size() - kSocket.size() - 1));
    const std::optional<SocketPeer> peer = sockets_.Find(target.pid, inode.value_or(0));
    if (!peer || (reads && peer->has_unsent_data)) return;
    for (const OpenFile& file : files().Named(fmt::format("socket:[{}]", peer->inode))) {
      dependency.processes.insert(file.pid);
    }
    const std::optional<bool> has_timeout = HasSocketTimeout(target.pid, transfer);
    if (!has_timeout) dependency.confidence = Confidence::kInferred;
    if (has_timeout.value_or(false)) {
      dependency.patience = Patience::kTimed;
      builder_[waiter.actor].activity = Activity::kTimer;
    }
  } else {
    return;
  }
  // A daemon idles on a pipe to itself, to which its signal handlers write.
  if (reads && dependency.processes.contains(target.pid) && HandlesSignals(target)) return;
  // A child that we may not read could hold the other end too.
  if (std::ranges::any_of(ChildrenOf(target.pid),
                          [&](pid_t child) { return files().WasDenied(child); })) {
    dependency.confidence = Confidence::kInferred;
  }
  Depend(waiter, std::move(dependency));
}

void ProcessWaits::AddFileLockWait(const Subject& waiter, const FileLockRequest& request) {
  const OpenFile own{waiter.target.pid, request.fd, LiveTaskFolder(waiter.target.pid)};
  const std::string path(WithoutDeletedMark(ReadLink(own.Link()).value_or("?")));
  std::vector<std::set<pid_t>> locks = FindConflictingLocks(own, request, files());
  if (locks.empty()) locks.emplace_back();
  for (std::set<pid_t>& holders : locks)
    Depend(waiter, {ResourceKind::kFileLock, path, std::move(holders)});
}

void ProcessWaits::Depend(const Subject& waiter, Dependency dependency) {
  const std::vector<pid_t> pids(dependency.processes.begin(), dependency.processes.end());
  const uint64_t identity = absl::HashOf(dependency.name, pids);
  const auto [id, is_new] =
      builder_.ResourceAt(waiter.process, dependency.kind, Address{}, Place{1, 0, identity});
  if (is_new) {
    const HoldMode mode =
        dependency.kind == ResourceKind::kFileLock ? HoldMode::kExclusive : HoldMode::kServes;
    std::vector<Hold> holds;
    holds.reserve(pids.size());
    for (const pid_t pid : pids) holds.push_back({builder_.ProcessActor(pid), mode});
    builder_[id].name = std::move(dependency.name);
    builder_[id].need = holds.empty() ? Need::kUnknown : Need::kAny;
    builder_[id].holds = std::move(holds);
  }
  // alarm() is the usual timeout for these calls, and cannot be seen from outside.
  if (waiter.target.Catches(SIGALRM)) dependency.confidence = Confidence::kInferred;
  builder_[waiter.actor].waits.push_back(
      {.resource = id, .patience = dependency.patience, .confidence = dependency.confidence});
}

const OpenFiles& ProcessWaits::files() {
  if (!files_) {
    std::vector<pid_t> pids;
    for (const ProcessId id : builder_.target_ids()) pids.push_back(builder_.target(id).pid);
    files_.emplace(searches_machine_ ? ListNumbers("/proc").value_or(pids) : pids);
  }
  return *files_;
}

}  // namespace waitgraph
