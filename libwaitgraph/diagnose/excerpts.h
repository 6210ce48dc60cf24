// The parts of a host's state that other hosts need. They are captured and resolved here, and
// analysed by whoever merges them.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/diagnose/stack_cache.h"

namespace waitgraph {

class Excerpts {
 public:
  // The global resources, who waits for them, and whatever those lead to.
  Snapshot Waits(Targets targets, const DatabaseSessions* sessions);

  // Takes in the calls and the named locks that a process has made and taken so far.
  void UpdateOrders(const std::shared_ptr<Target>& target);

  // The orders of the latest few processes that have ended are kept.
  void Retire(pid_t pid);

  // Those of every process. Null if they are the same as at the last call.
  std::optional<Snapshot> TakeNewOrders();

 private:
  struct Orders {
    uint64_t incident_count = 0;
    Snapshot snapshot;
  };

  StackCache stacks_;
  std::map<pid_t, Orders> orders_;
  std::deque<Snapshot> retired_orders_;
  bool has_new_orders_ = false;
};

}  // namespace waitgraph
