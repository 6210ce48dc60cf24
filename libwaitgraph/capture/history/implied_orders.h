// Keeps a history flat in which nearly every pair of locks is new, as in transfers between
// accounts.
//
// If A was taken before B, and B before C, then A before C closes no cycle that they would not. It
// takes other threads to hang on their cycle, though. So such an order goes only for want of room,
// and a cycle that passes there later is a gap in the report.
#pragma once

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

// The acquisitions must be sorted, and stay so. It takes linear time, and so misses some.
void DropImpliedOrders(OrderHistory& history);

}  // namespace waitgraph
