#pragma once

namespace waitgraph {

struct RenderOptions {
  bool all_frames = false;  // Also those of the standard library and the shim.
  bool executors = false;   // Graphs also show the executors and the calls between them.
};

}  // namespace waitgraph
