// Turns the ledger's claims into tasks, holds and waits.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/executors.h"

namespace waitgraph {

class ClaimTable {
 public:
  explicit ClaimTable(CaptureBuilder& builder) : builder_(builder) {}

  // Call after the other decoders: a claim says what the wait that they saw is for.
  void Add(ProcessId process, ExecutorTable& executors);

  // Whether a claim has replaced the thread's own wait.
  bool Explains(ActorId thread) const { return explained_.contains(thread); }

  // Call once every holder has been read. Unsettles the actors whose waits have ended since.
  void Recheck();

 private:
  class Decoder;

  struct Witness {
    ActorId actor;
    const Memory* memory;
    Address address;
    uint64_t token;
  };

  CaptureBuilder& builder_;
  absl::flat_hash_set<ActorId> explained_;
  std::vector<Witness> witnesses_;
};

}  // namespace waitgraph
