// The other end of a connected Unix or loopback socket.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace waitgraph {

struct SocketPeer {
  uint64_t inode = 0;
  bool has_unsent_data = false;  // The kernel will deliver it without that side's help.
};

class SocketPeers {
 public:
  // Null if the socket is of another kind, or if its peer is on another host or not yet accepted.
  std::optional<SocketPeer> Find(pid_t pid, uint64_t inode);

 private:
  using Peers = std::map<uint64_t, SocketPeer>;

  std::map<std::string, Peers> tcp_;  // By network namespace.
};

}  // namespace waitgraph
