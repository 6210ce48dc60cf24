// Finds CPython 3.11 to 3.14 in a process.
#pragma once

#include <memory>

#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph::cpython {

// Null for any other release, and for a free-threaded build.
std::shared_ptr<Interpreter> Open(const Scene& scene);

}  // namespace waitgraph::cpython
