// The words for cycles among the orders of acquisition.
#pragma once

#include "libwaitgraph/report/rules/rule_words.h"

namespace waitgraph {

inline constexpr std::string_view kOrderSummary =
    "lock order that can deadlock: {locks}, in {place}";
inline constexpr std::string_view kQueuedWriterRemark =
    "A reader waits behind a queued writer, since the rwlock prefers writers.";

inline constexpr RuleWords kOrderWords[] = {
    {Rule::kInvertedOrder, kOrderSummary, advice::kOneOrder},
    {Rule::kOrderBehindWriter, kOrderSummary, advice::kOneOrder, kQueuedWriterRemark},
    {Rule::kRepeatedReadLock, kOrderSummary, advice::kReadOnce, kQueuedWriterRemark},
    {Rule::kRuledOutOrder, "a cycle of {locks} in {place}, because {excuse}"},
};

constexpr std::string_view ReasonFor(Excuse excuse) {
  switch (excuse) {
    case Excuse::kGate:
      return "a common outer lock guards it";
    case Excuse::kGivesUp:
      return "one side only tries the lock, or has a timeout";
    case Excuse::kOneThread:
      return "it needs one thread in two places at once";
    case Excuse::kSequence:
      return "thread creation and join put its sides in sequence";
    case Excuse::kAwaited:
      return "one side had to wait for a signal that came after the other";
    case Excuse::kOneWorker:
      return "one worker of a pool ran every side";
    case Excuse::kReaders:
      return "readers alone form it";
    case Excuse::kOtherLock:
      return "it joins an old lock with a new one at the same address";
  }
  return "a later release has ruled it out";
}

}  // namespace waitgraph
