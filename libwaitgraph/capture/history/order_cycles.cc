#include "libwaitgraph/capture/history/order_cycles.h"

namespace waitgraph {

void AddOrderCycles(CaptureBuilder& builder, ProcessId process, const OrderCollector& orders,
                    const OrderSearchResult& found) {
  const OrderHistory& history = orders.history();
  const auto resource_of = [&](const OrderHistory::Nesting& nesting) {
    const OrderHistory::Lock& lock = history.locks[nesting.lock];
    const ResourceId id = builder.ResourceAt(process, lock.kind, lock.address, lock.generation).id;
    Target& target = builder.target(process);
    builder[id].may_be_several =
        (target.ledger->KindsWithHiddenLifetimes() & ledger::BitOfKind(lock.kind)) != 0 &&
        target.symbolizer().ModuleAt(lock.address) == nullptr;
    return id;
  };
  const auto edge_of = [&](const OrderHistory::Acquisition& acquisition) {
    const uint32_t serial = history.segments[acquisition.segment].thread;
    return OrderEdge{.actor = builder.RecordedThread(process, orders.NameOf(serial)),
                     .lock = resource_of(acquisition.nesting),
                     .is_shared = acquisition.nesting.is_shared != 0,
                     .stack = builder.SavedStack(process, acquisition.nesting.site, true)};
  };
  for (const OrderSearchResult::Cycle& cycle : found.cycles) {
    OrderCycle copy{.excuse = cycle.excuse, .count = cycle.count};
    Address awaited = history.locks[cycle.acquisitions.back().nesting.lock].address;
    for (const OrderHistory::Acquisition& acquisition : cycle.acquisitions) {
      const OrderHistory::Nesting* held = &history.nestings[acquisition.nesting.outer];
      while (history.locks[held->lock].address != awaited) held = &history.nestings[held->outer];
      copy.edges.push_back(edge_of(acquisition));
      copy.edges.back().held = HeldLock{resource_of(*held), held->is_shared != 0,
                                        builder.SavedStack(process, held->site, false)};
      awaited = history.locks[acquisition.nesting.lock].address;
    }
    for (const OrderHistory::Acquisition& writer : cycle.queued_writers)
      copy.edges.push_back(edge_of(writer));
    builder.snapshot().order_cycles.push_back(std::move(copy));
  }
}

Capture CaptureNestedPairs(std::shared_ptr<Target> target,
                           const OrderCollector::NestedPairs& pairs) {
  CaptureBuilder builder({std::move(target)});
  const ProcessId process = builder.target_ids().front();
  const auto labels = builder.target(process).ledger->Labels();
  const auto lock_of = [&](const ledger::LogEntry& entry) {
    const ResourceKind kind =
        KindFromLedger(static_cast<ledger::Kind>(entry.kind)).value_or(ResourceKind::kCustomLock);
    const ResourceId id =
        builder.ResourceAt(process, kind, Address{entry.address}, entry.generation).id;
    if (const auto label = labels.find(Address{entry.address}); label != labels.end())
      builder[id].name = TextOf(label->second.name.text);
    return HeldLock{id, false, builder.SavedStack(process, entry.site)};
  };
  const ActorId anyone = builder.AddGoneThread(process, 0, Activity::kExited);
  OrderCycle all;
  for (const auto& [sites, examples] : pairs) {
    for (const auto& [outer, inner] : examples) {
      const HeldLock taken = lock_of(inner);
      all.edges.push_back(
          {.actor = anyone, .lock = taken.lock, .stack = taken.stack, .held = lock_of(outer)});
    }
  }
  for (Actor& thread : builder.snapshot().actors.rows) thread.stack.reset();
  builder.snapshot().order_cycles.push_back(std::move(all));
  return builder.Take();
}

}  // namespace waitgraph
