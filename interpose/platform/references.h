// Changes what a loaded file's reference to a function leads to.
#pragma once

#include <cstdint>

#include "interpose/platform/loader.h"

namespace waitgraph::shim {

// `place` is where the loader has put the function's address. One thread at a time may call it.
void Rebind(const LoadedObject& object, uint64_t place, uint64_t function);

}  // namespace waitgraph::shim
