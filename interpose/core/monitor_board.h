// The shim's end of protocol::Board, for a process that cannot reach the monitor's socket.
#pragma once

#include <optional>

#include "interpose/abi/protocol.h"
#include "interpose/core/monitor_address.h"

namespace waitgraph::shim {

// Early in a program, while it still may. Forked children inherit the attachment.
void AttachBoard(const MonitorAddress& address);

// Null if it could not be attached.
protocol::Board* Board();

// False if that is not known.
bool IsMonitorGone();

// Returns false without a board.
bool PostLoss(protocol::Loss loss);

// protocol::Request::kFirstExits, with no system call that it cannot do without.
std::optional<protocol::Reply> PostFirstExit(int timeout_ms);

}  // namespace waitgraph::shim
