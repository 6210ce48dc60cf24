#include "libwaitgraph/provoke/cases.h"

#include <algorithm>

namespace waitgraph {
namespace {

using Passages = std::vector<const Passage*>;

bool BringsCompany(PointKind kind) {
  return kind == PointKind::kStart || kind == PointKind::kCreated || kind == PointKind::kFork;
}

// A shell or a test runner is of no interest, unless there is nothing else.
std::map<TestCase, Passages> GroupByCase(const Profile& profile) {
  std::set<int32_t> users_processes;
  for (const Passage& passage : profile.passages) {
    if (passage.route != nullptr && passage.route->is_users)
      users_processes.insert(profile.threads[passage.thread].pid);
  }
  std::map<TestCase, Passages> cases;
  for (const Passage& passage : profile.passages) {
    if (passage.route != nullptr &&
        (users_processes.empty() ||
         users_processes.contains(profile.threads[passage.thread].pid))) {
      cases[passage.test].push_back(&passage);
    }
  }
  return cases;
}

// Holding a thread that is alone changes nothing.
void DropThoseBeforeCompany(Passages& passages) {
  std::set<size_t> threads;
  uint64_t company_us = UINT64_MAX;
  for (const Passage* passage : passages) {
    const PointKind kind = passage->route->point.kind;
    if (kind != PointKind::kExit && kind != PointKind::kFork) threads.insert(passage->thread);
    if (BringsCompany(kind) || passage->thread != passages.front()->thread)
      company_us = std::min(company_us, passage->first_us);
  }
  const bool has_older_threads = std::ranges::none_of(
      passages, [](const Passage* it) { return BringsCompany(it->route->point.kind); });
  std::erase_if(passages, [&](const Passage* it) {
    return threads.size() < 2 || (!has_older_threads && it->last_us < company_us);
  });
}

void AddPassage(const Passage& passage, const Traveller& thread, CaseProfile& summary) {
  const PointKind kind = passage.route->point.kind;
  summary.begin_us = std::min(summary.begin_us, passage.first_us);
  summary.end_us = std::max(summary.end_us, passage.last_us);
  if (kind == PointKind::kTimedOut)
    summary.tickers =
        std::max(summary.tickers, thread.is_main() ? Tickers::kAll : Tickers::kWorkers);
  if (passage.route->point.places.empty()) return;
  PointUse& use = summary.points[passage.route->Site()];
  use.with_callers.insert(passage.route->point);
  use.threads.insert(passage.thread);
  if (passage.object != 0) use.objects.insert(passage.object);
  if (passage.section != nullptr) use.sections.insert(passage.section->Site());
  use.is_on_worker |= !thread.is_main();
  use.is_users |= passage.route->is_users;
  use.most_passes = std::max(use.most_passes, passage.count);
  use.first_us = std::min(use.first_us, passage.first_us);
}

}  // namespace

uint32_t CaseProfile::LimitFrom(uint64_t time_us) const {
  // A long run is made half as long again at most.
  constexpr uint64_t kAlwaysAffordableUs = 300'000;
  const uint64_t affordable = std::max(kAlwaysAffordableUs, (end_us - begin_us) / 4);
  return LimitToOutlast(std::min(end_us - std::min(time_us, end_us), affordable));
}

std::map<TestCase, CaseProfile> ProfileCases(const Profile& profile) {
  std::map<TestCase, CaseProfile> cases;
  for (auto& [test, passages] : GroupByCase(profile)) {
    DropThoseBeforeCompany(passages);
    if (passages.empty()) continue;
    CaseProfile& summary = cases[test];
    for (const Passage* passage : passages)
      AddPassage(*passage, profile.threads[passage->thread], summary);
    for (const auto& [point, use] : summary.points) {
      for (const HoldPoint& section : use.sections) {
        const auto opener = summary.points.find(section);
        if (point.kind == PointKind::kWait && opener != summary.points.end())
          opener->second.leads_to_wait = true;
      }
    }
  }
  return cases;
}

}  // namespace waitgraph
