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

  // Gives samples to the threads that have run for `min_ms` without sleeping and keep to one loop.
  // Call it for the latest look. It stops a thread only if `may_stop` and there is no other way.
  void SampleLoops(Target& target, uint64_t min_ms, bool may_stop);

  void Forget(pid_t pid) { processes_.erase(pid); }

 private:
  struct Observation {
    uint64_t token = 0;
    uint64_t sleeps = 0;
    Machine::Time since;
    Machine::Time at{};  // Of the look.
    uint64_t place = 0;  // Where it sleeps, or 0 while it runs without sleeping.
    Machine::Time in_place_since;
    std::vector<ThreadSample> loop;  // The latest series, if it kept to one loop.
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
