#pragma once

#include <string>
#include <vector>

namespace waitgraph {

struct RenderOptions {
  bool all_frames = false;    // Also those of the standard library and the shim.
  bool full = false;          // Nothing is folded or left out for its length.
  bool executors = false;     // Graphs also show the executors and the calls between them.
  bool suppressions = false;  // Text also gives a suppression that would silence each finding.
  bool strict = false;        // A stream gets the hints too, as a file always does.
  bool hides_hints = false;   // From the text.
  bool colour = false;
  std::vector<std::string> command;  // For a recipe to be shown with. No file has it.
  std::string
      source_root;  // What SARIF's paths are relative to. Empty for the enclosing repository.
};

// The same for stdout or stderr, with colour if `fd` is a terminal that has it and NO_COLOR is not
// set.
RenderOptions ForStream(RenderOptions options, int fd);

}  // namespace waitgraph
