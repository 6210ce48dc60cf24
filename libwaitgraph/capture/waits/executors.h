// The executors of one process as resources: declared ones, event loops, and inferred queues.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/call_code.h"

namespace waitgraph {

class ExecutorTable {
 public:
  ExecutorTable(CaptureBuilder& builder, ProcessId process);

  // With the threads that serve it or, failing those, the ones that did.
  ResourceId Find(const ledger::Object& executor);

  // What a wait after posts to all of `queues` depends on: any thread of any of them. Null if no
  // thread is known to have served one.
  std::optional<ResourceId> AnyOf(std::span<const ledger::Object> queues);

  // The strand that has this mutex, if a thread is blocked inside one of its handlers.
  std::optional<ResourceId> StrandWith(Address mutex);

  // What annotations said about `address`, or null.
  const ledger::Label* LabelAt(Address address);

  CallCode& call_code() { return call_code_; }

 private:
  using Key = std::tuple<ledger::Kind, uint64_t, uint32_t>;

  struct RunningStrand {
    std::string_view name;
    ActorId runner;
  };

  static Key KeyOf(const ledger::Object& executor);
  std::vector<Hold> ServersOf(const ledger::Object& executor);
  std::map<Address, RunningStrand> FindRunningStrands() const;

  CaptureBuilder& builder_;
  ProcessId process_;
  CallCode call_code_;
  absl::flat_hash_map<Key, std::vector<ActorId>> servers_;
  std::optional<std::map<Address, RunningStrand>> strands_;  // By their mutexes.
  std::optional<absl::flat_hash_map<Address, ledger::Label>> labels_;
};

// Of the targets that have a ledger.
using ExecutorTables = std::map<ProcessId, ExecutorTable>;

}  // namespace waitgraph
