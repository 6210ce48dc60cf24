// What is known when there is no cycle: who waits behind whom.
#pragma once

#include <optional>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// A paragraph for each thread that `findings` do not explain. `first` and those behind it come
// first, a thread that others wait for comes before them, and those that nobody waits for come
// last.
std::vector<Fact> WaitChains(const Snapshot& snapshot, const std::vector<Finding>& findings,
                             std::optional<ActorId> first = std::nullopt);

// The same, for the actors that are wanted.
std::vector<Fact> ChainsAmong(const Snapshot& snapshot, const std::vector<bool>& is_wanted,
                              std::optional<ActorId> first);

}  // namespace waitgraph
