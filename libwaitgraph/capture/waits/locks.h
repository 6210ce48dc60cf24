// Who holds each lock: the ledger's holds, checked against the runtimes' owner fields where those
// can be read. In doubt the owner is unknown, never wrong.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "libwaitgraph/capture/builder.h"

namespace waitgraph {

class LockTable {
 public:
  LockTable(CaptureBuilder& builder, bool searches_machine);

  // A lock that `waiter` needs, with its holders.
  ResourceId Awaited(const Subject& waiter, const ledger::Object& lock);

  // One whose owner a decoder has found. `inner_tid` is 0 if it has not.
  ResourceId AwaitedWithOwner(const Subject& waiter, ResourceKind kind, Address address,
                              pid_t inner_tid, bool is_process_shared = false);

  // The same for a resource that is already there.
  void SetOwner(const Subject& waiter, ResourceId lock, pid_t inner_tid,
                bool is_process_shared = false);

  // Adds the locks that are held but not waited for.
  void AddUncontended();

 private:
  struct Recorded {
    const Subject* holder;
    const ledger::Hold* hold;
  };

  Hold HoldFrom(const Recorded& recorded);
  std::vector<Recorded> RecordedHolders(const Place& place, const ledger::Object& lock) const;
  std::vector<Hold> HoldsOfOwner(const Subject& waiter, const ledger::Object& lock,
                                 const std::vector<Recorded>& holders, pid_t owner);
  Hold UnrecordedHold(const Subject& waiter, Address lock, ActorId owner, pid_t inner_tid);
  const Recorded* FindDepartedHolder(Address lock, pid_t inner_tid) const;
  std::optional<ActorId> FindOwner(const Subject& waiter, pid_t inner_tid, bool is_process_shared);
  std::optional<ActorId> FindOwnerElsewhere(const Subject& waiter, pid_t inner_tid);
  bool IsHandedOver(ProcessId process, const ledger::Object& lock) const;

  CaptureBuilder& builder_;
  bool searches_machine_;
  absl::flat_hash_map<Place, std::vector<Recorded>> holds_;
  std::vector<Place> places_;  // The keys of `holds_`, in an order that is the same on every run.
  std::vector<std::vector<ledger::Object>> handed_over_;  // By ProcessId.
  std::vector<uint64_t> untrusted_kinds_;
};

}  // namespace waitgraph
