// A history as a graph of locks, with an edge from each held lock to the next one taken.
#pragma once

#include <cstdint>
#include <vector>

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

// An acquisition that would give up rather than wait can close no cycle.
enum class TryLocks { kCount, kIgnore };

// A number for each lock, equal for two exactly if each can reach the other. No edge leads to a
// higher number. It needs four bytes for each edge.
std::vector<uint32_t> LockComponents(const OrderHistory& history, TryLocks try_locks);

// By lock.
std::vector<bool> FindLocksOnCycles(const OrderHistory& history, TryLocks try_locks);

}  // namespace waitgraph
