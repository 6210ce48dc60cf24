// An interpreter's frames, each in the place of the native one that runs it.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/runtimes/interpreter.h"

namespace waitgraph {

// By the index of the native frame. Those beyond the end of the native stack have its size.
using InterpretedFrames = std::map<size_t, std::vector<InterpretedFrame>>;

// `sps` has the stack pointer of each native frame.
InterpretedFrames PlaceActivations(const std::vector<Activation>& activations,
                                   std::span<const Address> sps);

InterpretedFrames WithoutNativeStack(const StackSource::Interpreted& site);

// `frames` are those that `symbolizer` gave for `pcs`.
void SpliceInterpreted(const InterpretedFrames& interpreted, std::span<const Address> pcs,
                       Symbolizer* symbolizer, std::vector<Frame>& frames);

// Gives each thread that has no name of its own the one that its interpreter has for it.
void NameInterpretedThreads(Capture& capture);

}  // namespace waitgraph
