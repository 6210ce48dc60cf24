// The shim's end of abi/protocol.h. No descriptor stays open between calls.
#pragma once

#include <optional>

#include "interpose/abi/protocol.h"
#include "interpose/core/monitor_address.h"

namespace waitgraph::shim {

void UseMonitor(const MonitorAddress& address);

// Whether this process's ledger reached a monitor, which will then consume the log.
bool HasMonitor();

// Whether what is forbidden by now leaves a new process a way to send its ledger.
bool MaySendLedger();

// Hands over the first file of a new ledger, or tells the monitor that it could not. With a
// negative `fd`, tells it that there is no ledger.
void SendLedger(int fd);

// Hands over a later file. Returns false if the monitor has the ledger and will lack this part.
bool SendFile(int fd);

// Waits a bounded time for the monitor's reply.
std::optional<protocol::Reply> AskMonitor(protocol::Request request);

// Returns false once `timeout_ms` have passed with nothing to read.
bool AwaitInput(long fd, long timeout_ms);

}  // namespace waitgraph::shim
