// Looks at processes that somebody else started, and at those that their waits lead to.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <vector>

#include "libwaitgraph/capture/sampler.h"
#include "libwaitgraph/diagnose/database.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/process/machine.h"

namespace waitgraph {

class Inspector {
 public:
  Inspector(Machine& machine, std::vector<pid_t> pids, const DiagnoseOptions& options)
      : machine_(machine), requested_(std::move(pids)), database_(options) {}

  // May be called again and again. Fails if a requested process cannot be read.
  absl::StatusOr<Report> Dump(const ResolveOptions& options);

 private:
  absl::StatusOr<Targets> Sample();
  absl::StatusOr<Capture> LookTwice(std::chrono::milliseconds gap);
  bool FollowWaits(const Capture& capture);

  Machine& machine_;
  std::vector<pid_t> requested_;
  Database database_;
  std::vector<pid_t> followed_;
  std::vector<BlindSpot> unread_;  // Those followed that the last sample could not read.
  Sampler sampler_{machine_};
  bool has_looked_ = false;
  bool may_stop_ = false;
  bool wants_sessions_ = true;  // At first, so that a server that cannot be read always shows.
};

}  // namespace waitgraph
