// Which predictions are only hints. Each rule needs evidence, and without it a warning stays one.
#pragma once

#include <optional>

#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/model/sites.h"

namespace waitgraph {

// Whether a call was only inferred, with no line of the user's in its stack. A runtime's own
// hand-offs look just like that.
bool IsGuessedCall(const Snapshot& snapshot, const Incident& call);

// Whether a prediction has none of the user's frames between its acquisitions. It may be loaded.
bool LiesInSystemCode(const Snapshot& snapshot, const Finding& finding);

// Why a new warning is only a hint, if it is.
std::optional<Doubt> DoubtAbout(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
