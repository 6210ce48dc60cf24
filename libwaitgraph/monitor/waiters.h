// The waits that make up a reported hang, by which to tell later whether it still stands.
#pragma once

#include <sys/types.h>

#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/report.h"
#include "libwaitgraph/monitor/process_tree.h"

namespace waitgraph {

class Waiters {
 public:
  Waiters() = default;
  Waiters(const Capture& capture, const Finding& hang);

  // Their processes, some perhaps more than once.
  std::vector<pid_t> Pids() const;

  // For a hang that a look does not show.
  enum class Whereabouts {
    kMoved,
    kRoused,  // By a signal, a debugger or the end of its process, but none has left its wait.
    kAsleep,  // As before, so it is something else that has changed.
  };
  Whereabouts Find(const Capture& capture, const ProcessTree& tree) const;

  // The ledger knows even if the threads went on a moment before their process exited.
  bool AreStillRecorded(const ProcessTree& tree) const;

 private:
  struct Waiter {
    pid_t pid;
    ActorKind kind;
    pid_t tid;
    Address slot;
    uint32_t serial;
    uint64_t token;
    size_t hold_count;
    size_t hand_over_count;  // In its process.
    bool is_unrecorded;      // It is a thread, in a wait that the shim does not see.
  };

  static Whereabouts Find(const Capture& capture, const ProcessTree& tree, const Waiter& waiter);
  static bool IsStillRecorded(const WatchedProcess& process, const Waiter& waiter);

  std::vector<Waiter> waiters_;
  bool is_proven_ = false;
};

}  // namespace waitgraph
