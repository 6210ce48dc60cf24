// Looks at live processes again and again, and tells which threads have stayed in one wait.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <memory>
#include <optional>

#include "libwaitgraph/capture/target.h"

namespace waitgraph {

class Sampler {
 public:
  explicit Sampler(Machine& machine) : machine_(machine) {}

  // `ledger` is the monitor's own mapping of the process's ledger, if it has one.
  absl::StatusOr<std::shared_ptr<Target>> Look(pid_t pid, const std::optional<Ledger>& ledger = {});

  void Forget(pid_t pid) { processes_.erase(pid); }

 private:
  struct Observation {
    uint64_t token = 0;
    uint64_t sleeps = 0;
    Machine::Time since;
  };
  using Observations = absl::flat_hash_map<pid_t, Observation>;

  void CompareWithLastLook(Target& target);

  Machine& machine_;
  absl::flat_hash_map<pid_t, Observations> processes_;
};

// For a target with no memory, and for a look that was Unavailable.
BlindSpot WhyUnread(const Target& target);
BlindSpot WhyUnread(pid_t pid, const absl::Status& failure);

}  // namespace waitgraph
