#include "libwaitgraph/capture/waits/process_waits.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "libwaitgraph/capture/signals.h"

namespace waitgraph {

void ProcessWaits::Add(const Subject& waiter) {
  const ThreadState& thread = waiter.thread;
  if (!waiter.target.is_live() || waiter.target.memory == nullptr || !thread.is_settled ||
      !thread.call || thread.state != RunState::kSleeping) {
    return;
  }
  if (machine_ == nullptr) {
    machine_ = waiter.target.view().machine();
    descriptors_ = machine_->OpenDescriptors();
  }
  const Memory& memory = *waiter.target.memory;
  if (const auto wait = AsChildWait(*thread.call)) {
    AddChildWait(waiter, *wait);
    return;
  }
  NoteIfClosed(waiter);
  if (const auto transfer = AsTransfer(*thread.call, memory)) {
    AddTransferWait(waiter, *transfer);
  } else if (const auto request = AsFileLockRequest(*thread.call, memory)) {
    AddFileLockWait(waiter, *request);
  } else {
    return;
  }
  if (const std::optional<FailedRead>& failure = descriptors_->failure()) {
    NoteGap(waiter, *failure);
    for (Wait& wait : builder_[waiter.actor].waits) wait.confidence = Confidence::kInferred;
  }
}

// Closing a descriptor wakes no thread that sleeps on it.
void ProcessWaits::NoteIfClosed(const Subject& waiter) {
  const std::optional<SystemCall>& call = waiter.thread.call;
  if (!searches_machine_ || !call || MayTimeOut(*call)) return;
  const std::optional<int> fd = DescriptorOf(*call, *waiter.target.memory);
  if (!fd || descriptors_->NameOf({waiter.target.pid, *fd})) return;
  const auto open = descriptors_->List(waiter.target.pid);
  if (open && !open->empty() && !open->contains(*fd) && !descriptors_->failure())
    builder_[waiter.actor].closed_descriptor = fd;
}

// The view has it too, for a monitor that makes no report of this look.
void ProcessWaits::NoteGap(const Subject& waiter, const FailedRead& failure) {
  const BlindSpot gap = UnreadableFile(waiter.target, failure.file, failure.error);
  waiter.target.view().NoteGap(gap);
  builder_.snapshot().blind_spots.push_back(gap);
}

void ProcessWaits::AddChildWait(const Subject& waiter, const ChildWait& wait) {
  const pid_t parent = waiter.target.pid;
  const std::optional<std::vector<pid_t>> children = machine_->ListChildren(parent);
  if (!children) NoteGap(waiter, {"children", errno});
  std::set<pid_t> awaited;
  for (const pid_t child : children.value_or(std::vector<pid_t>())) {
    if (!wait.child || machine_->PidAsSeenBy(parent, child) == wait.child) awaited.insert(child);
  }
  Depend(waiter, {ResourceKind::kProcessExit, "", std::move(awaited)});
}

const std::set<pid_t>& ProcessWaits::OtherEndOfPipe(const std::string& pipe, Direction direction) {
  const auto [known, is_new] = other_ends_.try_emplace({pipe, direction});
  if (!is_new) return known->second;
  for (const Descriptor end : files().Named(pipe)) {
    if (descriptors_->SoleDirectionOf(end) != direction) known->second.insert(end.pid);
  }
  return known->second;
}

void ProcessWaits::AddTransferWait(const Subject& waiter, const Transfer& transfer) {
  const Target& target = waiter.target;
  const bool reads = transfer.direction == Direction::kIn;
  const Descriptor own{target.pid, transfer.fd};
  const std::string name = descriptors_->NameOf(own).value_or("");
  Dependency dependency{reads ? ResourceKind::kPipeData : ResourceKind::kPipeRoom, name};
  if (IsPipeName(name)) {
    dependency.processes = OtherEndOfPipe(name, transfer.direction);
  } else if (IsSocketName(name)) {
    dependency.kind = reads ? ResourceKind::kSocketData : ResourceKind::kSocketRoom;
    const std::optional<SocketPeer> peer = descriptors_->PeerOf(target.pid, name);
    if (!peer || (reads && peer->has_unsent_data)) return;
    for (const Descriptor end : files().Named(peer->name)) dependency.processes.insert(end.pid);
    const std::optional<bool> has_timeout = descriptors_->HasSocketTimeout(own, transfer.direction);
    if (!has_timeout) dependency.confidence = Confidence::kInferred;
    if (has_timeout.value_or(false)) {
      dependency.patience = Patience::kTimed;
      builder_[waiter.actor].activity = Activity::kTimer;
    }
  } else {
    return;
  }
  // A daemon idles on a pipe to itself, to which its signal handlers write.
  if (reads && dependency.processes.contains(target.pid) && MayRunHandler(target)) return;
  if (searches_machine_ && !dependency.processes.empty() &&
      unseen_ends().MayExistOf(own, dependency.processes)) {
    dependency.confidence = Confidence::kInferred;
  }
  Depend(waiter, std::move(dependency));
}

void ProcessWaits::AddFileLockWait(const Subject& waiter, const FileLockRequest& request) {
  const pid_t pid = waiter.target.pid;
  const std::string path(WithoutDeletedMark(descriptors_->NameOf({pid, request.fd}).value_or("?")));
  if (!file_locks_) file_locks_.emplace(files(), *descriptors_);
  std::vector<std::set<pid_t>> locks = file_locks_->InTheWayOf(pid, request);
  if (locks.empty()) locks.emplace_back();
  for (std::set<pid_t>& holders : locks) {
    Dependency dependency{ResourceKind::kFileLock, path, std::move(holders)};
    if (searches_machine_ && !dependency.processes.empty() &&
        unseen_ends().MayHaveComeFrom(dependency.processes)) {
      dependency.confidence = Confidence::kInferred;
    }
    Depend(waiter, std::move(dependency));
  }
}

// A handler of the waiter's interrupts the call, and one at the other end may write, close or exit.
bool ProcessWaits::MayBeEndedBySignal(const Subject& waiter, const Dependency& dependency) const {
  std::set<pid_t> parties = dependency.processes;
  parties.insert(waiter.target.pid);
  return std::ranges::any_of(builder_.target_ids(), [&](ProcessId id) {
    const Target& target = builder_.target(id);
    return parties.contains(target.pid) && MayRunHandler(target, parties);
  });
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
    for (const pid_t pid : pids) holds.push_back({builder_.ProcessActor(*machine_, pid), mode});
    builder_[id].name = std::move(dependency.name);
    builder_[id].need = holds.empty() ? Need::kUnknown : Need::kAny;
    builder_[id].holds = std::move(holds);
  }
  if (MayBeEndedBySignal(waiter, dependency)) dependency.confidence = Confidence::kInferred;
  builder_[waiter.actor].waits.push_back(
      {.resource = id, .patience = dependency.patience, .confidence = dependency.confidence});
}

const OpenFiles& ProcessWaits::files() {
  if (!files_) {
    std::vector<pid_t> pids;
    for (const ProcessId id : builder_.target_ids()) pids.push_back(builder_.target(id).pid);
    // If the machine cannot be listed, no other end is known.
    if (searches_machine_) pids = machine_->ListProcesses().value_or(std::vector<pid_t>());
    files_.emplace(*descriptors_, pids);
  }
  return *files_;
}

UnseenEnds& ProcessWaits::unseen_ends() {
  if (!unseen_ends_) unseen_ends_.emplace(*machine_, *descriptors_, files());
  return *unseen_ends_;
}

}  // namespace waitgraph
