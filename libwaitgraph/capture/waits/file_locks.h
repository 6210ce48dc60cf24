// Which flock, POSIX and OFD locks are in the way of a request.
#pragma once

#include <set>
#include <vector>

#include "libwaitgraph/capture/waits/open_files.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {

class FileLocks {
 public:
  FileLocks(const OpenFiles& files, Descriptors& descriptors);

  // For each such lock, the processes of which any could release it.
  std::vector<std::set<pid_t>> InTheWayOf(pid_t requester, const FileLockRequest& request) const;

 private:
  Descriptors& descriptors_;
  std::vector<std::pair<Descriptor, HeldFileLock>> held_;
};

}  // namespace waitgraph
