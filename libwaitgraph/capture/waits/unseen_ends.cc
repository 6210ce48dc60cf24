#include "libwaitgraph/capture/waits/unseen_ends.h"

#include <algorithm>

namespace waitgraph {

bool UnseenEnds::MayExistOf(Descriptor own, std::set<pid_t> holders) {
  const std::optional<pid_t> maker = descriptors_.MakerOf(own);
  const Horizon horizon = machine_.FindHorizon();
  if (!maker && (files_.HasUnread() || horizon.hides_other_users || horizon.has_outer_namespace))
    return true;
  holders.insert({own.pid, maker.value_or(own.pid)});
  return MayHaveComeFrom(std::move(holders));
}

bool UnseenEnds::MayHaveComeFrom(std::set<pid_t> holders) {
  std::set<pid_t> family = std::move(holders);
  for (std::vector<pid_t> pending(family.begin(), family.end()); !pending.empty();) {
    const pid_t pid = pending.back();
    pending.pop_back();
    const std::optional<std::vector<pid_t>> children = machine_.ListChildren(pid);
    if (!files_.WasRead(pid) || !children) return true;
    for (const pid_t child : *children) {
      if (family.insert(child).second) pending.push_back(child);
    }
  }
  // The kernel does not say which files are in a queue, so only the sender tells.
  const auto is_in_family = [&](Descriptor end) { return family.contains(end.pid); };
  return std::ranges::any_of(SocketsWithQueuedFiles(), [&](Descriptor queue) {
    const std::optional<SocketPeer> sender =
        descriptors_.PeerOf(queue.pid, descriptors_.NameOf(queue).value_or(""));
    return !sender || is_in_family(queue) ||
           std::ranges::any_of(files_.Named(sender->name), is_in_family);
  });
}

const std::vector<Descriptor>& UnseenEnds::SocketsWithQueuedFiles() {
  if (queues_) return *queues_;
  std::vector<Descriptor>& queues = queues_.emplace(files_.Sockets());
  // A monitor is sent nothing but ledgers.
  std::erase_if(queues, [&](Descriptor socket) {
    return !descriptors_.HasQueuedFiles(socket) || machine_.NameOf(socket.pid) == "waitgraph";
  });
  return queues;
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
