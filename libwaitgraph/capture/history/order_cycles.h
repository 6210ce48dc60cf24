// Copies the cycles that the search found into a snapshot.
#pragma once

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/history/order_collector.h"

namespace waitgraph {

void AddOrderCycles(CaptureBuilder& builder, ProcessId process, const OrderCollector& orders,
                    const OrderSearchResult& found);

}  // namespace waitgraph
