// A step of the monitor that throws, as for want of memory, leaves a gap and must not cost the
// program its parent.
#pragma once

#include <absl/functional/function_ref.h>

#include <exception>

#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/clock.h"

namespace waitgraph {

class Safeguard {
 public:
  Safeguard(Clock& clock, Reporter& reporter) : clock_(clock), reporter_(reporter) {}

  void Attempt(absl::FunctionRef<void()> step);

  // Leaves the gap that there was no memory for at the time, if any. Throws if there still is none.
  void NoteFailure();

 private:
  Clock& clock_;
  Reporter& reporter_;
  std::exception_ptr unnoted_;
};

}  // namespace waitgraph
