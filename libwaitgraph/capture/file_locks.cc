#include "libwaitgraph/capture/file_locks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <map>

#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using Family = FileLockRequest::Family;

struct HeldFileLock {
  Family family = Family::kFlock;
  bool is_shared = false;
  int64_t first = 0;
  int64_t last = 0;
  std::string identity;  // The same through every descriptor that shares the lock.
};

// lock:  1: POSIX  ADVISORY  WRITE 4121 fe:01:1835 0 EOF
std::vector<HeldFileLock> LocksOf(const OpenFile& file) {
  std::vector<HeldFileLock> locks;
  const std::string info = file.Info();
  for (const std::string_view line : Lines(info)) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() != 9 || words[0] != "lock:" || words[3] != "ADVISORY") continue;
    const std::string_view type = words[2];
    locks.push_back({type == "FLOCK"   ? Family::kFlock
                     : type == "POSIX" ? Family::kPosix
                                       : Family::kOpenFile,
                     words[4] == "READ", ParseNumber<int64_t>(words[7]).value_or(0),
                     ParseNumber<int64_t>(words[8]).value_or(INT64_MAX),
                     std::string(type.begin(), line.end())});
  }
  return locks;
}

bool IsSameFile(const OpenFile& one, const OpenFile& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.Link().c_str(), &first) == 0 && stat(other.Link().c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool IsInTheWay(const HeldFileLock& held, const FileLockRequest& request) {
  const auto [first, last] = request.first_and_last.value_or(std::pair(0, -1));
  return (held.family == Family::kFlock) == (request.family == Family::kFlock) &&
         !(held.is_shared && request.is_shared) && held.first <= last && first <= held.last;
}

}  // namespace

std::optional<FileLockRequest> AsFileLockRequest(const Target& target, const SystemCall& call) {
  const auto fd = static_cast<int>(call.arguments[0]);
  const auto operation = static_cast<int>(call.arguments[1]);
  if (call.number == SYS_flock) {
    return FileLockRequest{fd, Family::kFlock, (operation & LOCK_SH) != 0, {{0, INT64_MAX}}};
  }
  if (call.number != SYS_fcntl || (operation != F_SETLKW && operation != F_OFD_SETLKW))
    return std::nullopt;
  FileLockRequest request{fd, operation == F_SETLKW ? Family::kPosix : Family::kOpenFile};
  const auto range = target.memory->Read<struct flock>(Address{call.arguments[2]});
  if (range && range->l_whence == SEEK_SET && range->l_start >= 0 && range->l_len >= 0 &&
      range->l_len <= INT64_MAX - range->l_start) {
    request.is_shared = range->l_type == F_RDLCK;
    request.first_and_last = {range->l_start,
                              range->l_len == 0 ? INT64_MAX : range->l_start + range->l_len - 1};
  }
  return request;
}

std::vector<std::set<pid_t>> FindConflictingLocks(const OpenFile& own,
                                                  const FileLockRequest& request,
                                                  const OpenFiles& files) {
  const std::vector<HeldFileLock> own_locks = LocksOf(own);
  // A POSIX lock belongs to the process, and the others to the open file.
  const auto is_requesters = [&](const OpenFile& file, const HeldFileLock& held) {
    if (held.family != request.family) return false;
    if (held.family == Family::kPosix) return file.pid == own.pid;
    return std::ranges::find(own_locks, held.identity, &HeldFileLock::identity) != own_locks.end();
  };
  std::map<std::string, std::set<pid_t>> holders;
  for (const OpenFile& file : files.OnDisk()) {
    for (const HeldFileLock& held : LocksOf(file)) {
      if (IsInTheWay(held, request) && !is_requesters(file, held) && IsSameFile(file, own)) {
        holders[held.identity].insert(file.pid);
      }
    }
  }
  std::vector<std::set<pid_t>> locks;
  locks.reserve(holders.size());
  for (auto& [identity, pids] : holders) locks.push_back(std::move(pids));
  return locks;
}

}  // namespace waitgraph
