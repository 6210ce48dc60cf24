#include "libwaitgraph/diagnose/excerpts.h"

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/excerpts.h"

namespace waitgraph {

Snapshot Excerpts::Waits(Targets targets, const DatabaseSessions* sessions) {
  Capture capture = BuildCapture(std::move(targets), {.is_thorough = false, .sessions = sessions});
  KeepOnlyGlobalWaits(capture.snapshot);
  return stacks_.Resolve(std::move(capture));
}

void Excerpts::UpdateOrders(const std::shared_ptr<Target>& target) {
  Capture capture = BuildCapture({target}, {.waits = false, .history = true});
  KeepOnlyExchanges(capture.snapshot);
  uint64_t count = 0;
  for (const Incident& incident : capture.snapshot.incidents) count += incident.count;
  Orders& known = orders_[target->pid];
  if (count == known.incident_count) return;
  known = {count, stacks_.Resolve(std::move(capture))};
  has_new_orders_ = true;
}

void Excerpts::Retire(pid_t pid) {
  constexpr size_t kMaxRetired = 64;
  auto orders = orders_.extract(pid);
  if (orders && orders.mapped().incident_count > 0)
    retired_orders_.push_back(std::move(orders.mapped().snapshot));
  if (retired_orders_.size() > kMaxRetired) retired_orders_.pop_front();
}

std::optional<Snapshot> Excerpts::TakeNewOrders() {
  if (!std::exchange(has_new_orders_, false)) return std::nullopt;
  Report all;
  for (const Snapshot& retired : retired_orders_) Append(all, {retired});
  for (const auto& [pid, orders] : orders_) Append(all, {orders.snapshot});
  return std::move(all.snapshot);
}

}  // namespace waitgraph
