// The stacks of one process's threads, read only as far as the search for library calls needs.
#pragma once

#include <map>
#include <vector>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/stacks/call_index.h"
#include "libwaitgraph/capture/stacks/stack_reader.h"
#include "libwaitgraph/runtimes/call_stack.h"

namespace waitgraph {

class CallStacks {
 public:
  // Needs the target's memory.
  explicit CallStacks(Target& target)
      : target_(target), reader_(target, /*may_stop=*/false), calls_(target) {}

  // Up to the first frame of the user's. Inlined calls take debug information, which is slow.
  const CallStack& Head(const Subject& thread, bool with_inlined);

  // With inlined calls. Null if it cannot be read to its end.
  const CallStack* Whole(const Subject& thread);

  // The innermost address in its code that is outside the C and C++ runtimes.
  std::optional<Address> CodeThatBlocks(const Subject& thread);

  // Whether a function on its stack makes such a call anywhere.
  bool HasCallTo(const Subject& thread, const std::vector<Pattern>& callees);

  // The pointers on its stack, and those in what they point to. Each comes with how far into that
  // object it is, from 1, since the object's end may be unknown.
  std::vector<std::pair<Address, size_t>> PointersAtHand(const Subject& thread);

 private:
  RawStack& Unwound(const Subject& thread);
  CallStack Read(const RawStack& raw, bool with_inlined, bool is_whole);
  Frame SymbolAt(Address pc);

  Target& target_;
  StackReader reader_;
  CallIndex calls_;
  std::map<ActorId, RawStack> raw_stacks_;
  std::map<std::pair<std::vector<Address>, bool>, CallStack> heads_;  // A pool has one for all.
  std::map<ActorId, std::optional<CallStack>> whole_stacks_;
};

}  // namespace waitgraph
