// What can go from a history that grows with every thread and every signal.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "libwaitgraph/model/order_history.h"

namespace waitgraph {

using ThreadSet = absl::flat_hash_set<uint32_t>;

// Of many acquisitions that are alike, keeps those that an opposite order could coincide with: the
// latest, for one that is still to come, and the neighbours in time of one that is known. The
// acquisitions must be sorted, and stay so. Segments from `first_recent` on lose nothing.
void DropRepeatedOrders(OrderHistory& history, const ThreadSet& gone, uint32_t first_recent);

// Links up the sequences that pass through `idle` threads, which are gone and have no segments,
// and drops old ones that have many like them. It adds no sequence that did not follow before.
// Returns the threads of which nothing is left.
ThreadSet ShortenSequences(OrderHistory& history, const ThreadSet& idle);

}  // namespace waitgraph
