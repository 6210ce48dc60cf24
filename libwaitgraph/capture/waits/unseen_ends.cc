#include "libwaitgraph/capture/waits/unseen_ends.h"

#include <algorithm>

namespace waitgraph {

bool UnseenEnds::MayExistOf(Descriptor own, const std::set<pid_t>& holders) {
  const std::optional<pid_t> maker = descriptors_.MakerOf(own);
  if (!maker) {
    const Horizon horizon = machine_.FindHorizon();
    if (files_.HasUnread() || horizon.hides_other_users || horizon.has_outer_namespace) return true;
  }
  return MayHaveComeFrom({own.pid, maker.value_or(own.pid)}) || MayHaveComeFrom(holders);
}

bool UnseenEnds::MayHaveComeFrom(const std::set<pid_t>& holders) {
  if (!queue_ends_) queue_ends_ = FindEndsOfQueuedFiles();
  return queue_ends_->has_unknown ||
         std::ranges::any_of(holders, [&](pid_t pid) { return MayHavePassedOn(pid); });
}

bool UnseenEnds::MayHavePassedOn(pid_t pid) {
  const auto [known, is_new] = may_have_passed_on_.try_emplace(pid, false);
  if (!is_new) return known->second;
  const std::optional<std::vector<pid_t>> children = machine_.ListChildren(pid);
  return known->second =
             !files_.WasRead(pid) || !children || queue_ends_->processes.contains(pid) ||
             std::ranges::any_of(*children, [&](pid_t child) { return MayHavePassedOn(child); });
}

// The kernel does not say which files are in a queue, so only the sender tells.
UnseenEnds::QueueEnds UnseenEnds::FindEndsOfQueuedFiles() {
  QueueEnds ends;
  for (const Descriptor queue : files_.Sockets()) {
    // A monitor is sent nothing but ledgers.
    if (!descriptors_.HasQueuedFiles(queue) || machine_.NameOf(queue.pid) == "waitgraph") continue;
    const std::optional<SocketPeer> sender =
        descriptors_.PeerOf(queue.pid, descriptors_.NameOf(queue).value_or(""));
    if (!sender) return {.has_unknown = true};
    ends.processes.insert(queue.pid);
    for (const Descriptor end : files_.Named(sender->name)) ends.processes.insert(end.pid);
  }
  return ends;
}

bool MayBeOwnedOutOfSight(const Target& waiter, Address lock, pid_t inner_tid) {
  Machine* machine = waiter.view().machine();
  const Mapping* mapping = waiter.view().MappingAt(lock);
  if (machine == nullptr || mapping == nullptr || !mapping->is_shared) return false;
  // Anonymous memory passes only to descendants, which cannot leave for an outer namespace.
  const bool is_anonymous = WithoutDeletedMark(mapping->path) == "/dev/zero";
  const Horizon horizon = machine->FindHorizon();
  if (horizon.hides_other_users || (horizon.has_outer_namespace && !is_anonymous)) return true;
  const std::optional<std::vector<pid_t>> pids = machine->ListProcesses();
  return !pids || std::ranges::any_of(*pids, [&](pid_t pid) {
    if (machine->SharePidNamespace(waiter.pid, pid)) return false;
    const absl::StatusOr<std::unique_ptr<ProcessView>> other = machine->Look(pid);
    return other.ok() &&
           std::ranges::count((*other)->threads(), inner_tid, &ThreadFacts::inner_tid) > 0 &&
           ((*other)->memory() == nullptr || AlsoMaps(**other, *mapping));
  });
}

bool AlsoMaps(const ProcessView& process, const Mapping& shared) {
  return std::ranges::any_of(process.mappings(), [&](const Mapping& each) {
    return each.is_shared && each.device == shared.device && each.inode == shared.inode;
  });
}

}  // namespace waitgraph
