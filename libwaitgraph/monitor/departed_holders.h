// The ledgers of processes that ended with a process-shared lock held. Only those still say where
// it was taken.
#pragma once

#include <memory>
#include <vector>

#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/monitor/watched_process.h"

namespace waitgraph {

class DepartedHolders {
 public:
  // Call as it ends. Only the latest few that hold such a lock are kept.
  void Consider(const WatchedProcess& process);

  // Those with a thread that the hang blames.
  std::vector<std::shared_ptr<Target>> BlamedBy(const Snapshot& snapshot,
                                                const Finding& hang) const;

 private:
  std::vector<std::shared_ptr<Target>> targets_;  // The latest last.
};

}  // namespace waitgraph
