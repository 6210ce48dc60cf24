// The command of `waitgraph run`, which must not notice that we stand between it and its caller.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

class Child {
 public:
  // The command inherits our streams, process group, signal mask and environment. The error is
  // kNotFound or kPermissionDenied if it is the command that cannot be run.
  static absl::StatusOr<Child> Start(const std::vector<std::string>& command);

  pid_t pid() const { return pid_; }

  // Readable when there is something for Poll to do.
  int descriptor() const { return signals_.get(); }

  // Passes on signals that were sent to us. Returns the wait status once the command has ended.
  std::optional<int> Poll();

 private:
  pid_t pid_ = 0;
  UniqueFd signals_;
  bool was_asked_to_stop_ = false;
};

// The file that running `name` would execute.
std::string FindInPath(const std::string& name);

// Ends this process as `signal` ended the command, but without a core file.
[[noreturn]] void DieOf(int signal);

}  // namespace waitgraph::cli
