// Times the merge and the analysis of simulated services, apart from the decoding of their records.
#include "libwaitgraph/diagnose/cluster.h"

#include <fmt/format.h>

#include <chrono>

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/util/text.h"

namespace {

using namespace waitgraph;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;

constexpr uint64_t kWaitsPerService = 100;
constexpr uint64_t kRingSize = 10;

ResourceId AddLock(Snapshot& snapshot, uint64_t service, uint64_t task) {
  const uint64_t number = service * kWaitsPerService + task;
  return snapshot.resources.Add({.kind = ResourceKind::kNamedLock,
                                 .address = Address{number},
                                 .name = fmt::format("order:{}", number)});
}

// Each task holds a lock and waits for its counterpart's in the next service, so the chains pass
// through all services. The first tasks form rings instead, each a deadlock.
std::string Publish(uint64_t service) {
  Snapshot snapshot;
  snapshot.processes.Add({.pid = 1, .name = "service"});
  const StackId stack =
      snapshot.stacks.Add({{{.function = "Checkout()", .file = "orders.cc", .line = 42}}});
  for (uint64_t task = 0; task < kWaitsPerService; ++task) {
    const bool closes_ring = task == 0 && (service + 1) % kRingSize == 0;
    const ResourceId wanted =
        AddLock(snapshot, closes_ring ? service + 1 - kRingSize : service + 1, task);
    const ActorId actor = snapshot.actors.Add({.kind = ActorKind::kTask,
                                               .tid = static_cast<int32_t>(task + 1),
                                               .name = "checkout",
                                               .waits = {{wanted}},
                                               .wait_token = 1,
                                               .is_settled = true,
                                               .stack = stack});
    Resource& held = snapshot.resources[AddLock(snapshot, service, task)];
    held.need = Need::kAll;
    held.holds = {{.actor = actor, .stack = stack}};
  }
  return EncodePublication({fmt::format("host-{}", service), 0, false, std::move(snapshot)});
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

// Prints the waits, the deadlocks, and the seconds for decoding and for the rest.
int main(int argc, char** argv) {
  const uint64_t services = ParseNumber<uint64_t>(argc > 1 ? argv[1] : "").value_or(1000);
  std::vector<std::string> texts;
  for (uint64_t service = 0; service < services; ++service) texts.push_back(Publish(service));
  Clock::time_point start = Clock::now();
  std::vector<ClusterRecord> records;
  records.reserve(texts.size());
  for (const std::string& text : texts) {
    records.push_back(
        {fmt::format("{}{}", kWaitsKeyPrefix, records.size()), {}, DecodePublication(text)});
  }
  const double decoding = SecondsSince(start);

  Cluster cluster;
  cluster.Merge(records, nullptr);
  for (ClusterRecord& record : records) record.publication->sequence += 2;
  start = Clock::now();
  Report report = cluster.Merge(std::move(records), nullptr);
  report.chains = WaitChains(report.snapshot, report.findings);
  const size_t deadlocks = report.findings.size();
  Conclude(report);
  fmt::print("{} {} {:.4f} {:.4f}\n", services * kWaitsPerService, deadlocks, decoding,
             SecondsSince(start));
}
