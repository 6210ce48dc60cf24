// Whether anything could yet undo a hang. It decides when, if ever, the hang's processes are ended.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/finding.h"

namespace waitgraph {

enum class Prospect {
  kPaused,       // A thread is stopped or frozen, so there is no telling.
  kOpen,         // It is inferred, and something may be meant to end it.
  kMayDissolve,  // It is proven, but a hand-over, a cancellation or a longjmp could still come.
  kHopeless,     // No thread, timer or signal handler could act.
};

// Whether it has an alarm set, or a POSIX timer.
bool HasTimerToCome(const Target& target);

// Of the hangs in one capture. What is true of a process is worked out once for all of them.
class Prospects {
 public:
  explicit Prospects(const Capture& capture) : capture_(capture) {}

  Prospect Of(const Finding& hang);

 private:
  struct Company {
    bool is_paused = false;
    bool may_be_roused = false;
    std::vector<ActorId> unblocked;  // One that only another can wake cannot be the first to act.
  };

  const Company& CompanyIn(const std::set<ProcessId>& processes);

  const Capture& capture_;
  std::map<std::set<ProcessId>, Company> companies_;
};

// By a stop or a freezer.
bool IsPaused(const Target& target);

}  // namespace waitgraph
