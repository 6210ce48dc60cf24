// The usual fix for each kind of finding.
#pragma once

#include <string>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

inline constexpr char kOwnedWorkerAdvice[] =
    "run the object on an executor that outlives it; or have its owner close it and then join; or "
    "hand the last reference to a reaper thread. Detaching is no fix: the thread would go on "
    "inside "
    "a destroyed object.";

// Needs the finding's kind, culprits and steps.
std::string AdviceFor(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
