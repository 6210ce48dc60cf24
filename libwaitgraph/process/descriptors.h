// What the processes of a machine have open.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waitgraph {

struct Descriptor {
  pid_t pid = 0;
  int fd = -1;
};

// A file is named as the kernel does: by a path, or as "pipe:[12]" or "socket:[34]".
inline bool IsPipeName(std::string_view name) { return name.starts_with("pipe:"); }
inline bool IsSocketName(std::string_view name) { return name.starts_with("socket:"); }

enum class Direction { kIn, kOut };

enum class FileLockFamily { kFlock, kPosix, kOpenFile };

struct HeldFileLock {
  FileLockFamily family = FileLockFamily::kFlock;
  bool is_shared = false;
  int64_t first = 0;
  int64_t last = INT64_MAX;
  std::string identity;  // The same through every descriptor that shares the lock.
};

struct SocketPeer {
  std::string name;
  bool has_unsent_data = false;  // The kernel will deliver it without that side's help.
};

struct FailedRead {
  std::string file;  // Within a process's folder in /proc.
  int error = 0;
};

// It may remember what it has read, so each look needs a new one.
class Descriptors {
 public:
  Descriptors() = default;
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;
  virtual ~Descriptors() = default;

  // The name of each one's file. Null if they cannot all be read, as without permission.
  virtual std::optional<std::map<int, std::string>> List(pid_t pid) = 0;

  virtual std::optional<std::string> NameOf(Descriptor descriptor) = 0;
  virtual bool IsSameFile(Descriptor one, Descriptor other) = 0;

  // Null if it is open for both, or if that cannot be told.
  virtual std::optional<Direction> SoleDirectionOf(Descriptor descriptor) = 0;

  // The advisory locks that are held through it.
  virtual std::vector<HeldFileLock> LocksOf(Descriptor descriptor) = 0;

  // The other end of a connected Unix or loopback socket of `pid`. Null for another kind, or if the
  // peer is on another host or not yet accepted.
  virtual std::optional<SocketPeer> PeerOf(pid_t pid, std::string_view socket) = 0;

  // Whether descriptors have been sent to this socket, and not yet received.
  virtual bool HasQueuedFiles(Descriptor socket) = 0;

  // The process that presumably made this pipe or socket: its holder, or an ancestor. Null if it is
  // another user's, or came from further up than we can see.
  virtual std::optional<pid_t> MakerOf(Descriptor descriptor) = 0;

  // Null if that cannot be told.
  virtual std::optional<bool> HasSocketTimeout(Descriptor descriptor, Direction direction) = 0;

  // Once a read has failed, any answer may lack something. What is merely gone does not count.
  const std::optional<FailedRead>& failure() const { return failure_; }

 protected:
  void NoteFailure(FailedRead failure) { failure_ = std::move(failure); }

 private:
  std::optional<FailedRead> failure_;
};

}  // namespace waitgraph
