// Tells a crash under steering from a test that a hold has merely made late.
#pragma once

#include <optional>
#include <set>

#include "libwaitgraph/provoke/trial.h"

namespace waitgraph {

// The waits that have timed out.
std::set<HoldPoint> TimeoutsIn(const Profile& profile);

// Whether one has that did not in the unsteered run.
bool HasMissedDeadline(const Profile& profile, const std::set<HoldPoint>& usual_timeouts);

// Adds a finding to the result's report, if it is of a crash.
void NoteCrash(TrialResult& result, const std::set<HoldPoint>& usual_timeouts,
               std::string_view program);

}  // namespace waitgraph
