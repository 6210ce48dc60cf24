// Which frames of a stack a person needs.
#pragma once

#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

inline constexpr std::string_view kSignalMark = "<signal handler called>";

struct FoldedFrame {
  const Frame* frame = nullptr;
  bool follows_signal = false;  // The frames before it are a signal handler's.
  size_t recursions = 0;        // The frames just before it that only repeated earlier ones.
};

// What a stack shows.
enum class StackRole { kPast, kThreadNow, kTask };

StackRole RoleOf(const Snapshot& snapshot, const Fact& fact);

// The user's frames, and where a signal came. Of a thread's present, also each call by which those
// enter a library, unless that is only a lock or a wait, which the report names already.
std::vector<FoldedFrame> Fold(const Stack& stack, StackRole role, bool all_frames);

// Leaves out each frame that is at the line of an earlier one, but for the outermost.
void FoldRecursion(std::vector<FoldedFrame>& frames);

}  // namespace waitgraph
