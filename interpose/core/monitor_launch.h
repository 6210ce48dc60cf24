// Finds the process tree's monitor, or under a bare LD_PRELOAD starts it.
#pragma once

namespace waitgraph::shim {

// Exits with status 125 if the new monitor refuses WAITGRAPH_OPTIONS.
void FindOrStartMonitor();

// Puts a monitor that this process started into the environment, for its descendants.
void AdvertiseMonitor();

}  // namespace waitgraph::shim
