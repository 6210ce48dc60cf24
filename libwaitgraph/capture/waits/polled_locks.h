// Locks such as Python's GIL, whose waiters keep waking and so never look blocked, but never give
// up either. They are found with or without a ledger.
#pragma once

#include <vector>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/waits/locks.h"

namespace waitgraph {

class PolledLocks {
 public:
  PolledLocks(CaptureBuilder& builder, LockTable& locks) : builder_(builder), locks_(locks) {}

  // Returns false if the thread waits for no such lock.
  bool AddWait(const Subject& waiter);

  bool Contains(ResourceId resource) const;

 private:
  CaptureBuilder& builder_;
  LockTable& locks_;
  std::vector<ResourceId> awaited_;
};

}  // namespace waitgraph
