// The stacks of one process's threads, and the code in them, for those who ask what has become of a
// lock's holder. No thread is stopped for them.
#pragma once

#include <span>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/stacks/call_index.h"
#include "libwaitgraph/capture/stacks/stack_reader.h"

namespace waitgraph {

class HolderStacks {
 public:
  // The target must have memory.
  explicit HolderStacks(Target& target)
      : target_(target), reader_(target, /*may_stop=*/false), calls_(target) {}

  RawStack Of(const Subject& subject) {
    return Read({subject.process, StackSource::Thread{IndexOf(subject)}});
  }
  RawStack OfSite(const Subject& holder, const ledger::Site& site) {
    return Read({holder.process, StackSource::Held{site, IndexOf(holder)}});
  }

  CallIndex& calls() { return calls_; }

 private:
  RawStack Read(const StackSource& source) { return reader_.Read(source); }
  size_t IndexOf(const Subject& subject) const {
    return static_cast<size_t>(&subject.thread - target_.threads.data());
  }

  Target& target_;
  StackReader reader_;
  CallIndex calls_;
};

// The frames before the first that a signal has interrupted, which may be all, and then the rest.
inline std::span<const Address> InnermostHandler(const RawStack& stack) {
  return std::span(stack.pcs).first(stack.interrupted.empty() ? stack.pcs.size()
                                                              : stack.interrupted.front());
}
inline std::span<const Address> InterruptedCode(const RawStack& stack) {
  return std::span(stack.pcs).subspan(InnermostHandler(stack).size());
}

}  // namespace waitgraph
