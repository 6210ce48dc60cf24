// The descriptors of this machine's processes, through /proc.
#pragma once

#include <map>

#include "libwaitgraph/process/descriptors.h"
#include "libwaitgraph/process/socket_peers.h"

namespace waitgraph {

class LiveDescriptors final : public Descriptors {
 public:
  std::optional<std::map<int, std::string>> List(pid_t pid) override;
  std::optional<std::string> NameOf(Descriptor descriptor) override;
  bool IsSameFile(Descriptor one, Descriptor other) override;
  std::optional<Direction> SoleDirectionOf(Descriptor descriptor) override;
  std::vector<HeldFileLock> LocksOf(Descriptor descriptor) override;
  std::optional<SocketPeer> PeerOf(pid_t pid, std::string_view socket) override;
  bool HasQueuedFiles(Descriptor socket) override;
  std::optional<pid_t> MakerOf(Descriptor descriptor) override;
  std::optional<bool> HasSocketTimeout(Descriptor descriptor, Direction direction) override;

 private:
  using Inode = std::pair<dev_t, ino_t>;

  std::optional<Inode> InodeOf(Descriptor descriptor);
  const std::string& FolderOf(pid_t pid);
  std::string LinkOf(Descriptor descriptor);
  std::string InfoOf(Descriptor descriptor);

  std::map<pid_t, std::string> folders_;
  std::map<std::pair<pid_t, int>, std::optional<Inode>> inodes_;
  SocketPeers sockets_;
};

}  // namespace waitgraph
