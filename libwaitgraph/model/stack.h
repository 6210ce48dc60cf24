// A call stack, with its names and source lines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libwaitgraph/model/ids.h"

namespace waitgraph {

struct Frame {
  std::string function;
  std::string file;
  int32_t line = 0;
  std::string module;
  Address offset{};  // In the module's own file.
  bool is_inlined = false;
  bool is_library = false;      // The standard library, the shim, or the primitive's own code.
  bool is_interrupted = false;  // By a signal, whose handler the frames before it are.
  bool is_coroutine = false;    // The frames after it only resumed it.
  std::string build_id;         // Of the module, in hex.

  bool operator==(const Frame&) const = default;
};

struct Stack {
  std::vector<Frame> frames;  // Innermost first.
  bool is_cut_short = false;
  bool is_first_seen = false;  // Stands for later calls from the site, whose callers may differ.
  std::string test;            // The GoogleTest case that it is in, or that started its thread.
  bool is_read_later = false;  // Its thread moved on after its holds and waits had been read.
  bool is_from_other_thread = false;  // The thread's task ran it earlier, on another thread.

  bool operator==(const Stack&) const = default;
};

}  // namespace waitgraph
