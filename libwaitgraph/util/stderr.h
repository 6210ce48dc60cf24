// Our own stderr, which under a monitor is also the program's, and may be a pipe that nobody reads.
#pragma once

#include <chrono>
#include <string_view>

namespace waitgraph {

void WriteToStderr(std::string_view text);

// From now on, WriteToStderr waits only briefly. What stderr does not take by then is written in
// the background, in order.
void StopBlockingOnStderr();

// Waits until all is written. Returns false if stderr has taken nothing for a second.
bool AwaitStderr();

}  // namespace waitgraph
