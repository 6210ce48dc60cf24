// flock, POSIX and OFD locks. /proc/locks gives no process for an OFD lock, nor the children that
// inherited one, so the holders come from each descriptor's fdinfo.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "libwaitgraph/process/open_files.h"
#include "libwaitgraph/process/target.h"

namespace waitgraph {

struct FileLockRequest {
  enum class Family { kFlock, kPosix, kOpenFile };

  int fd = -1;
  Family family = Family::kFlock;
  bool is_shared = false;
  // Null if the range is relative to something that may have changed since.
  std::optional<std::pair<int64_t, int64_t>> first_and_last;
};

std::optional<FileLockRequest> AsFileLockRequest(const Target& target, const SystemCall& call);

// For each lock in the way, the processes of which any could release it.
std::vector<std::set<pid_t>> FindConflictingLocks(const OpenFile& own,
                                                  const FileLockRequest& request,
                                                  const OpenFiles& files);

}  // namespace waitgraph
