// Allocation as a point, for windows that have no synchronisation call in them.
#pragma once

namespace waitgraph::shim {

// The shim exports no allocator, since that would cost every run. Instead this rebinds the
// references of the files that came with the program, to functions that go on to the same one.
void MakeAllocationsPoints();

}  // namespace waitgraph::shim
