// Hangs that are explained by what has become of a lock's holder, or by a thread that spins.
#pragma once

#include <optional>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// For a cycle of waits: the rule that one of its holds' standings gives, if any does.
std::optional<Rule> RuleOfStandings(const Snapshot& snapshot, const Finding& deadlock);

// Whether the holder will presumably never release it, although its thread can go on.
inline bool IsLeftBehind(const Hold& hold) { return hold.standing == Standing::kLeftBehind; }

// For a lock that will never be released. If that is since a hold was left behind, this gives the
// finding that rule, and says what the holder does now.
void ExplainIdleHolder(const Snapshot& snapshot, ResourceId lock, Finding& finding);

struct HolderStall {
  Rule rule;
  ActorId waiter;
  ResourceId lock;
};

// A wait for a lock whose holder idles in no function that would release it, or a spin while no
// thread of the process is getting anywhere.
std::optional<HolderStall> FindHolderStall(const Snapshot& snapshot);

}  // namespace waitgraph
