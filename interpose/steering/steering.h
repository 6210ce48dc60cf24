// Holds threads at the points that a recipe names. Unless the monitor has offered a stage, each of
// these returns at once.
#pragma once

#include "interpose/core/hooks.h"

namespace waitgraph::shim {

// Call in hooks::OnNewLedger.
void ResetSteering();

void PrepareSteeredThread(const Recording& recording, const ThreadSlot& child,
                          const Caller& caller);
void StartSteeringThread(const Recording& recording);
void ForgetSteeredThread(const ThreadSlot& slot);

void SteerAt(const ReachedPoint& point, const Caller& caller);

// An exit would end the threads that are held before they had got to their bug.
void SteerAtExit();

}  // namespace waitgraph::shim
