// Reads the code around an inferred call, which may show that it was none: see abi/call_rules.h.
// That needs symbols, so it is slow.
#pragma once

#include <string>
#include <vector>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/stacks/stack_reader.h"

namespace waitgraph {

class CallCode {
 public:
  CallCode(CaptureBuilder& builder, ProcessId process);

  // For the wait that a thread is in. It may be a call if it may be one to any of its targets.
  bool MayBeCall(const Subject& waiter, const ledger::Wait& wait);

  bool MayBeCall(const LedgerIncident& call);

 private:
  enum class Detail { kSymbols, kInlinedCallsToo };

  RawStack SavedStack(uint32_t site);
  bool IsLockCode(const RawStack& stack, Detail detail) const;
  bool HasProgramMadeWait(const RawStack& stack) const;
  std::vector<uint32_t> IdleSitesOf(const ledger::Object& queue) const;
  bool IsPartOfLock(const ledger::Object& queue, const std::vector<uint32_t>& idle_sites,
                    Detail detail);

  Target& target_;
  ProcessId process_;
  StackReader stacks_;
};

}  // namespace waitgraph
