#include "libwaitgraph/capture/waits/file_locks.h"

#include <algorithm>
#include <map>

namespace waitgraph {
namespace {

bool IsInTheWay(const HeldFileLock& held, const FileLockRequest& request) {
  const auto [first, last] = request.first_and_last.value_or(std::pair(0, -1));
  return (held.family == FileLockFamily::kFlock) == (request.family == FileLockFamily::kFlock) &&
         !(held.is_shared && request.is_shared) && held.first <= last && first <= held.last;
}

}  // namespace

FileLocks::FileLocks(const OpenFiles& files, Descriptors& descriptors) : descriptors_(descriptors) {
  for (const Descriptor file : files.OnDisk()) {
    for (HeldFileLock& held : descriptors.LocksOf(file)) held_.emplace_back(file, std::move(held));
  }
}

std::vector<std::set<pid_t>> FileLocks::InTheWayOf(pid_t requester,
                                                   const FileLockRequest& request) const {
  const Descriptor own{requester, request.fd};
  const std::vector<HeldFileLock> own_locks = descriptors_.LocksOf(own);
  // A POSIX lock belongs to the process, and the others to the open file.
  const auto is_requesters = [&](Descriptor file, const HeldFileLock& held) {
    if (held.family != request.family) return false;
    if (held.family == FileLockFamily::kPosix) return file.pid == own.pid;
    return std::ranges::find(own_locks, held.identity, &HeldFileLock::identity) != own_locks.end();
  };
  std::map<std::string, std::set<pid_t>> holders;
  for (const auto& [file, held] : held_) {
    if (IsInTheWay(held, request) && !is_requesters(file, held) &&
        descriptors_.IsSameFile(file, own))
      holders[held.identity].insert(file.pid);
  }
  std::vector<std::set<pid_t>> locks;
  locks.reserve(holders.size());
  for (auto& [identity, pids] : holders) locks.push_back(std::move(pids));
  return locks;
}

}  // namespace waitgraph
