// What the parent's other threads were doing at a fork, for a child that goes on to need them.
#pragma once

#include "interpose/core/recording.h"

namespace waitgraph::shim {

void SaveOtherThreads(const Recording& recording);
void DiscardOtherThreads();

// Call in the child, while fork is on its stack.
void RecordLostThreads(const Recording& recording);

}  // namespace waitgraph::shim
