// The shim's end of monitor_protocol.h. No descriptor stays open between calls.
#pragma once

#include "interpose/abi/protocol.h"

namespace waitgraph::shim {

// Takes the value of protocol::kMonitorVariable. Returns false if it is malformed.
bool UseMonitor(const char* address);

// Whether the last chunk reached a monitor, which will then consume the log.
bool HasMonitor();

// Whether this process started the monitor under a bare preload.
bool IsFirstProcess();

void SendChunk(int fd);

// Waits a bounded time for the monitor's one-byte reply. Returns 0 if none comes.
int AskMonitor(protocol::Request request);

// Returns false once `timeout_ms` have passed with nothing to read.
bool AwaitInput(long fd, long timeout_ms);

}  // namespace waitgraph::shim
