// The other end of a connected Unix or loopback socket on this machine.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "libwaitgraph/process/descriptors.h"

namespace waitgraph {

class SocketPeers {
 public:
  // `folder` is that in /proc of a process which has the socket.
  std::optional<SocketPeer> Find(const std::string& folder, uint64_t inode);

  // Why a peer that was not found may still exist.
  const std::optional<FailedRead>& failure() const { return failure_; }

 private:
  using Peers = std::map<uint64_t, SocketPeer>;

  std::string ReadTable(const std::string& folder, const std::string& file);

  std::map<std::string, Peers> tcp_;  // By network namespace.
  std::optional<FailedRead> failure_;
};

}  // namespace waitgraph
