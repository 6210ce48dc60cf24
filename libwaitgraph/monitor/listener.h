// The monitor's end of interpose/abi/protocol.h.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <string>
#include <vector>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {

struct Call {
  protocol::Request request{};
  pid_t pid = 0;
  UniqueFd connection;
  UniqueFd chunk;

  void Reply(bool answer) const;
};

class Listener {
 public:
  static absl::StatusOr<Listener> Create();

  // The value of protocol::kMonitorVariable.
  std::string Advertisement(pid_t first_pid) const;

  // The descriptors on which a call may arrive.
  std::vector<int> Descriptors() const;

  // Never blocks. Drops whatever lacks the secret.
  std::vector<Call> TakeCalls();

 private:
  UniqueFd socket_;
  std::string name_;
  std::string secret_;
  std::vector<UniqueFd> silent_;  // Connected, but with no message yet.
};

}  // namespace waitgraph
