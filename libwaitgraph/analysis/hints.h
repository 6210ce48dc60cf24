// Which predictions are only hints. Each rule needs evidence, and without it a warning stays one.
#pragma once

#include <optional>

#include "libwaitgraph/model/finding.h"

namespace waitgraph {

// Code that is in no file, such as a JIT compiler's. Its offset is an address of one run.
inline bool IsGeneratedCode(const Frame& frame) {
  return frame.module.empty() && frame.function.empty() && frame.file.empty();
}

// Whether the code is the user's to fix, going by where its file is installed.
bool IsUsersFrame(const Frame& frame);

// Whether a call was only inferred, with no line of the user's in its stack. A runtime's own
// hand-offs look just like that.
bool IsGuessedCall(const Snapshot& snapshot, const Incident& call);

// Whether a prediction has none of the user's frames between its acquisitions. It may be loaded.
bool LiesInSystemCode(const Snapshot& snapshot, const Finding& finding);

// Why a new warning is only a hint, if it is.
std::optional<Doubt> DoubtAbout(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
