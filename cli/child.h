// The command of `waitgraph run`, which must not notice that we stand between it and its caller.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

inline constexpr int kCannotRunStatus = 126;
inline constexpr int kNotFoundStatus = 127;

class Child {
 public:
  // The command inherits our streams, process group, signal mask and environment. The error is
  // kNotFound or kPermissionDenied if it is the command that cannot be run.
  static absl::StatusOr<Child> Start(const std::vector<std::string>& command);

  pid_t pid() const { return pid_; }

  // Readable when there is something for Poll to do. Negative if it must be called at intervals.
  int descriptor() const { return signals_.get(); }

  // Passes on signals that were sent to us, and first announces each that may end the command.
  // Returns the wait status once the command has ended, and passes on nothing from then on.
  std::optional<int> Poll(absl::FunctionRef<void(int signal)> before_ending);

  // Whether Poll could tell only that it has ended, and gave 125 for its status.
  bool has_lost_status() const { return has_lost_status_; }

  // The last signal of the kind that ends a program which Poll has taken, or 0.
  int ending_signal() const { return ending_signal_; }

 private:
  struct Received {
    int signal;
    int code;
    pid_t sender;
  };

  std::optional<Received> TakeSignal() const;

  // The wait status, if it has ended or stopped.
  std::optional<int> TakeChange();

  pid_t pid_ = 0;
  std::optional<int> status_;
  int ending_signal_ = 0;
  UniqueFd signals_;
  bool has_lost_status_ = false;
  bool was_asked_to_stop_ = false;
};

}  // namespace waitgraph::cli
