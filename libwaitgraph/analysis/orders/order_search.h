// Finds the cycles of acquisitions that some schedule could turn into a deadlock.
//
// Such a cycle has a different thread for each acquisition; none of them gives up; no two hold a
// common lock, unless both read it; no two are in sequence; and where a reader
// wants what a reader holds, the lock prefers writers and another such thread can queue to write.
// The problem is NP-hard, so the effort is bounded, and the result says if it ran out.
#pragma once

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

// Gives the shortest cycle for a set of locks, once for each set of sites. With `lists_excused`,
// also the cycles that cannot happen, each with the reason. A pair of opposite orders that one
// worker of a pool ran by itself is always given, with kOneWorker.
OrderSearchResult SearchOrders(const OrderHistory& history, bool lists_excused);

}  // namespace waitgraph
