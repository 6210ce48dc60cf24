// Whether anything could yet undo a hang. It decides when, if ever, the hang's processes are ended.
#pragma once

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

Prospect ProspectOf(const Capture& capture, const Finding& hang);

// By a stop or a freezer.
bool IsPaused(const Target& target);

}  // namespace waitgraph
