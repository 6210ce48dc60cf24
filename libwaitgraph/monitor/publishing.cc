#include "libwaitgraph/monitor/publishing.h"

#include "libwaitgraph/remote/publication.h"

namespace waitgraph {

Snapshot Publishing::CurrentWaits() {
  Targets targets;
  for (const auto& [pid, process] : watched_) {
    if (!process.ledger().HasHadClaims()) continue;
    // Without a lasting wait it is in no cycle between hosts, and the ledger has its holds.
    auto target = process.has_lasting_claim() ? sampler_.Look(pid, process.ledger())
                                              : process.TargetFromLedger(true);
    if (target.ok()) targets.push_back(*std::move(target));
  }
  return excerpts_.Waits(std::move(targets), database_.Recent().get());
}

void Publishing::UpdateOrders(const WatchedProcess& process) {
  if (process.ledger().HasHadClaims()) excerpts_.UpdateOrders(process.TargetFromLedger(false));
}

void Publishing::OfferOrders() {
  for (const auto& [pid, process] : watched_) UpdateOrders(process);
  if (std::optional<Snapshot> orders = excerpts_.TakeNewOrders())
    publisher_.OfferOrders(*std::move(orders));
}

void Publishing::TakeTurn() {
  next_turn_ = clock_.Now() + kPublicationGap;
  if (clock_.Now() >= next_orders_) {
    OfferOrders();
    next_orders_ = clock_.Now() + kOrdersGap;
  }
  publisher_.OfferWaits(CurrentWaits(), false);
  if (const auto problem = publisher_.TakeProblem()) reporter_.Note(*problem);
}

void Publishing::Retire(const WatchedProcess& process) {
  UpdateOrders(process);
  sampler_.Forget(process.handle().pid());
  excerpts_.Retire(process.handle().pid());
}

void Publishing::Finish() {
  OfferOrders();
  publisher_.OfferWaits({}, true);
  publisher_.Flush();
  if (const auto problem = publisher_.TakeProblem()) reporter_.Note(*problem);
}

}  // namespace waitgraph
