#include "libwaitgraph/monitor/publishing.h"

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/services.h"
#include "libwaitgraph/remote/publication.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxRetired = 64;

}  // namespace

Snapshot Publishing::CurrentWaits() {
  std::vector<std::shared_ptr<Target>> targets;
  for (const auto& [pid, process] : watched_) {
    if (!process.ledger().HasHadClaims()) continue;
    // Without a lasting wait it is in no cycle between hosts, and the ledger has its holds.
    auto target = process.has_lasting_claim() ? sampler_.Look(pid, process.ledger())
                                              : process.TargetFromLedger(true);
    if (target.ok()) targets.push_back(*std::move(target));
  }
  const Database::Sessions sessions = database_.Recent();
  Capture capture =
      BuildCapture(std::move(targets), {.searches_machine = false, .sessions = sessions.get()});
  KeepOnlyGlobalWaits(capture.snapshot);
  return stacks_.Resolve(std::move(capture));
}

void Publishing::UpdateOrders(const WatchedProcess& process) {
  if (!process.ledger().HasHadClaims()) return;
  Capture capture =
      BuildCapture({process.TargetFromLedger(false)}, {.waits = false, .history = true});
  KeepOnlyExchanges(capture.snapshot);
  uint64_t count = 0;
  for (const Incident& incident : capture.snapshot.incidents) count += incident.count;
  Orders& known = orders_[process.handle().pid()];
  if (count == known.event_count) return;
  known = {count, stacks_.Resolve(std::move(capture))};
  has_new_orders_ = true;
}

void Publishing::OfferOrders() {
  for (const auto& [pid, process] : watched_) UpdateOrders(process);
  if (!std::exchange(has_new_orders_, false)) return;
  Report all;
  for (const Snapshot& retired : retired_orders_) Append(all, {retired});
  for (const auto& [pid, orders] : orders_) Append(all, {orders.snapshot});
  publisher_.OfferOrders(std::move(all.snapshot));
}

void Publishing::TakeTurn() {
  next_turn_ = Clock::now() + kPublicationGap;
  if (Clock::now() >= next_orders_) {
    OfferOrders();
    next_orders_ = Clock::now() + kOrdersGap;
  }
  publisher_.OfferWaits(CurrentWaits(), false);
  if (const std::optional<std::string> problem = publisher_.TakeProblem()) reporter_.Note(*problem);
}

void Publishing::Retire(const WatchedProcess& process) {
  UpdateOrders(process);
  sampler_.Forget(process.handle().pid());
  auto orders = orders_.extract(process.handle().pid());
  if (orders && orders.mapped().event_count > 0)
    retired_orders_.push_back(std::move(orders.mapped().snapshot));
  if (retired_orders_.size() > kMaxRetired) retired_orders_.pop_front();
}

void Publishing::Finish() {
  OfferOrders();
  publisher_.OfferWaits({}, true);
  publisher_.Flush();
  if (const std::optional<std::string> problem = publisher_.TakeProblem()) reporter_.Note(*problem);
}

}  // namespace waitgraph
