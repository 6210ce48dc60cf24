// The lines with which findings explain a wait.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

// Whether `hold` keeps a reader, or else a writer, waiting.
bool Conflicts(const Hold& hold, bool waits_to_read);

Fact WaitFact(const Snapshot& snapshot, ActorId actor, const Wait& wait);

// The wait, then those of its holders that `include` accepts, then its last signal.
void ExplainWait(const Snapshot& snapshot, ActorId actor, const Wait& wait,
                 const std::function<bool(const Hold&)>& include, std::vector<Fact>& facts);

// Sets the kind and the severity that goes with it.
Finding NewFinding(FindingKind kind, Confidence confidence);

// With the event's count, thread and timelines, and no steps yet.
Finding FindingFrom(const Snapshot& snapshot, const Incident& incident, FindingKind kind,
                    std::string_view summary);

}  // namespace waitgraph
