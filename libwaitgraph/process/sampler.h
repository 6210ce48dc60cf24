// Looks at live processes again and again, and tells which threads have stayed in one wait.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <memory>
#include <optional>

#include "libwaitgraph/process/target.h"

namespace waitgraph {

class Sampler {
 public:
  // `ledger` is the monitor's own mapping of the process's ledger. Without one, the ledger is
  // looked for in the process.
  absl::StatusOr<std::shared_ptr<Target>> Look(pid_t pid, const std::optional<Ledger>& ledger = {});

  void Forget(pid_t pid) { processes_.erase(pid); }

 private:
  struct Observation {
    uint64_t token = 0;
    uint64_t sleeps = 0;
    std::chrono::steady_clock::time_point since;
  };
  using Observations = absl::flat_hash_map<pid_t, Observation>;

  void CompareWithLastLook(Target& target);

  absl::flat_hash_map<pid_t, Observations> processes_;
};

}  // namespace waitgraph
