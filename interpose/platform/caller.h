// The program's registers at its call into a wrapper.
#pragma once

#include <cstdint>

namespace waitgraph::shim {

struct Caller {
  uint64_t pc;
  uint64_t sp;
  uint64_t fp;
};

}  // namespace waitgraph::shim
