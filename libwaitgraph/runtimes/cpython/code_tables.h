// The two compressed tables of a code object. Positions count two-byte code units.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace waitgraph::cpython {

// 0 if that instruction has none.
int32_t LineAt(std::string_view line_table, int32_t first_line, uint64_t position);

struct Handler {
  uint64_t target = 0;
  uint64_t depth = 0;           // It keeps this many slots of the value stack, so those are in use.
  bool keeps_position = false;  // As that of a with block does, and that of a try block does not.

  bool operator==(const Handler&) const = default;
};

// The handlers that an exception raised at `position` would pass through, innermost first.
std::vector<Handler> HandlersAround(std::string_view exception_table, uint64_t position);

}  // namespace waitgraph::cpython
