#include "libwaitgraph/provoke/farewells.h"

#include <cstdlib>

namespace waitgraph {
namespace {

PointKind KindOfPassage(const Passage& passage) { return passage.route->point.kind; }

template <typename Predicate>
const Passage* LatestOf(const std::vector<const Passage*>& passages, Predicate is_wanted) {
  const Passage* latest = nullptr;
  for (const Passage* it : passages) {
    if (is_wanted(*it) && (latest == nullptr || it->last_us >= latest->last_us)) latest = it;
  }
  return latest;
}

// Where the signaller had finished its last act before that, and had no lock.
const Passage* GateBeforeSignal(const std::vector<const Passage*>& passages,
                                const Passage& signal) {
  return LatestOf(passages, [&](const Passage& it) {
    const PointKind kind = KindOfPassage(it);
    return it.thread == signal.thread && it.last_us <= signal.last_us &&
           it.route->point.held == 0 && it.route->Site().places != signal.route->Site().places &&
           (kind == PointKind::kUnlocked || kind == PointKind::kSignalled ||
            kind == PointKind::kCreated);
  });
}

bool IsUnlockJustBefore(const HoldPoint& gate, const HoldPoint& signal) {
  constexpr int kFewLines = 4;
  const CodePlace& unlock = gate.places.front();
  return gate.kind == PointKind::kUnlocked && unlock.file == signal.places.front().file &&
         std::abs(signal.places.front().line - unlock.line) <= kFewLines;
}

}  // namespace

std::vector<Farewell> FindFarewells(const Profile& profile, const TestCase& test,
                                    const CaseProfile& summary) {
  std::vector<const Passage*> passages;
  for (const Passage& it : profile.passages) {
    if (it.route != nullptr && it.test == test && summary.points.contains(it.route->Site()))
      passages.push_back(&it);
  }
  std::vector<Farewell> farewells;
  for (const auto& entry : summary.points) {
    const HoldPoint& site = entry.first;
    if (site.kind != PointKind::kWait || site.held == 0) continue;
    const Passage* wait = LatestOf(
        passages, [&](const Passage& it) { return it.section != nullptr && it.route->IsAt(site); });
    if (wait == nullptr) continue;
    const Passage* signal = LatestOf(passages, [&](const Passage& it) {
      const PointKind kind = KindOfPassage(it);
      return (kind == PointKind::kSignal || kind == PointKind::kBroadcast) &&
             it.object == wait->object && it.thread != wait->thread;
    });
    // One that signals under the mutex waits for the waiter to sleep.
    if (signal == nullptr || signal->route->point.held > 0) continue;
    const Passage* before = GateBeforeSignal(passages, *signal);
    if (before == nullptr) continue;
    const HoldPoint gate = before->route->Site();
    uint32_t passes = 0;
    for (const Passage* it : passages)
      passes += it->thread == signal->thread && it->route->IsAt(gate) ? it->count : 0;
    const uint32_t waiter = profile.threads[wait->thread].lineage;
    const uint32_t limit = summary.LimitFrom(summary.begin_us);
    farewells.push_back({site,
                         {{.at = wait->section->Site(),
                           .lineage = waiter,
                           .repeats = true,
                           .partners = 1U << 1,
                           .limit_ms = limit},
                          {.at = gate,
                           .lineage = profile.threads[signal->thread].lineage,
                           .from = passes,
                           .partners = 1U << 2,
                           .limit_ms = limit},
                          {.at = site, .lineage = waiter, .repeats = true, .limit_ms = 2 * limit}},
                         IsUnlockJustBefore(gate, signal->route->Site())});
  }
  return farewells;
}

}  // namespace waitgraph
