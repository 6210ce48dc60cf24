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

  // A thread that a signal or a debugger has roused drops out of one look's hangs, but is in the
  // same wait.
  bool HaveNotMoved(const Snapshot& snapshot) const;

  // The ledger knows even if the threads went on a moment before their process exited.
  bool AreStillRecorded(const ProcessTree& tree) const;

 private:
  struct Waiter {
    pid_t pid;
    ActorKind kind;
    pid_t tid;
    uint32_t serial;
    uint64_t token;
  };

  std::vector<Waiter> waiters_;
};

}  // namespace waitgraph
