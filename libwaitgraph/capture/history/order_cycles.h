// Copies lock orders into a snapshot.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/history/order_collector.h"

namespace waitgraph {

void AddOrderCycles(CaptureBuilder& builder, ProcessId process, const OrderCollector& orders,
                    const OrderSearchResult& found);

// As the edges of one cycle, which they are not, so that their locks get names as a cycle's do.
Capture CaptureNestedPairs(std::shared_ptr<Target> target,
                           const OrderCollector::NestedPairs& pairs);

}  // namespace waitgraph
