// The ledgers of processes that ended with a process-shared lock held, or while others relied on
// them for a condition variable or a semaphore. Only those still say who it was, and where.
#pragma once

#include <memory>
#include <vector>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/monitor/watched_process.h"

namespace waitgraph {

class DepartedHolders {
 public:
  // Call as it ends. Only the latest few are kept.
  void Consider(const WatchedProcess& process);

  // Those with a thread that the hang blames.
  std::vector<std::shared_ptr<Target>> BlamedBy(const Snapshot& snapshot,
                                                const Finding& hang) const;

  // Adds those that have used what a thread of `living` sleeps on.
  std::vector<std::shared_ptr<Target>> With(std::vector<std::shared_ptr<Target>> living) const;

 private:
  std::vector<std::shared_ptr<Target>> targets_;  // The latest last.
};

}  // namespace waitgraph
