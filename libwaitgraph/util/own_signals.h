// Passes on to our own parent what a signal has done to our child.
#pragma once

namespace waitgraph {

void RaiseWithDefaultAction(int signal);

// With no core file.
[[noreturn]] void DieOf(int signal);

}  // namespace waitgraph
