// What a thread's call and stack say of it. They work before the stacks are read, and then know
// less.
#pragma once

#include <span>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// Empty if its stack has not been read.
std::span<const Frame> FramesOfActor(const Snapshot& snapshot, const Actor& actor);

bool IsMainThread(const Snapshot& snapshot, const Actor& actor);

// It waits for whatever may come next, and not for one thing that is overdue.
bool IsListening(const Actor& actor);

// It runs, and is not just a heartbeat that has woken and waits for a processor.
bool IsComputing(const Snapshot& snapshot, const Actor& actor);

// It computes, or keeps being woken for work.
bool IsAtWork(const Snapshot& snapshot, const Actor& actor);

// A server's main thread joins its workers too, but not from code that is meant to stop them.
bool IsTearingDown(const Snapshot& snapshot, const Actor& actor);

// It is all that is left of a forked process, and sleeps on something that only a thread can
// signal.
bool IsAloneAfterFork(const Snapshot& snapshot, const Actor& actor);

// The lock, if it sleeps with no timeout on one that nobody uses for signalling and whose holder is
// unknown.
std::optional<ResourceId> OwnerlessLockOf(const Snapshot& snapshot, const Actor& actor);

}  // namespace waitgraph
