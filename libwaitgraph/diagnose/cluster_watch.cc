#include "libwaitgraph/diagnose/cluster_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr auto kLookGap = milliseconds(200);
// Time for a wait that has just begun to be published.
constexpr auto kShortestDump = milliseconds(600);
constexpr auto kLongestDump = milliseconds(4000);

bool IsAboutSkippedRecords(const BlindSpot& spot) {
  return spot.kind == BlindSpotKind::kSkippedRecords;
}

bool MayComeFromOrders(const BlindSpot& spot) {
  return IsAboutSkippedRecords(spot) || spot.kind == BlindSpotKind::kUnknownValue ||
         spot.kind == BlindSpotKind::kMoreUnknownValues;
}

Report Concluded(Report report) {
  Conclude(report);
  return report;
}

}  // namespace

absl::StatusOr<Report> ClusterWatch::Look(bool with_orders) {
  absl::StatusOr<std::vector<ClusterRecord>> records = FetchRecords(redis_, with_orders);
  if (!records.ok()) return records.status();
  Report report = cluster_.Merge(*std::move(records), database_.Recent().get());
  database_.Follow(report.snapshot);
  return report;
}

BlindSpot ClusterWatch::Unreadable(const absl::Status& reason) const {
  return {.kind = BlindSpotKind::kClusterUnreadable,
          .name = redis_.url().Where(),
          .detail = std::string(reason.message()) +
                    (absl::IsUnavailable(reason)
                         ? "; check that it is up, and the URL's password and TLS settings"
                         : "")};
}

absl::StatusOr<Report> ClusterWatch::Dump() {
  const auto start = steady_clock::now();
  database_.Fresh();
  for (;; std::this_thread::sleep_for(kLookGap)) {
    const auto elapsed = steady_clock::now() - start;
    absl::StatusOr<Report> report = Look(elapsed >= kShortestDump);
    if (!report.ok()) return absl::UnavailableError(DescribeBlindSpot(Unreadable(report.status())));
    if (elapsed < kShortestDump || (cluster_.has_pending() && elapsed < kLongestDump)) continue;
    std::vector<BlindSpot>& spots = report->snapshot.blind_spots;
    if (cluster_.has_pending()) spots.push_back({BlindSpotKind::kUnconfirmedCycle});
    if (cluster_.host_count() == 0) spots.push_back({BlindSpotKind::kNoHosts});
    if (auto problem = database_.TakeProblem()) spots.push_back(*std::move(problem));
    database_.NoteUnknownSessions(report->snapshot);
    report->chains = WaitChains(report->snapshot, report->findings);
    Conclude(*report);
    return report;
  }
}

// Unlike a run's, each is said again whenever it comes back.
void ClusterWatch::ReportBlindSpots(Reporter& reporter, const std::vector<BlindSpot>& spots) {
  const std::set<BlindSpot> before = std::exchange(blind_spots_, {spots.begin(), spots.end()});
  for (const BlindSpot& spot : spots) {
    if (before.contains(spot)) continue;
    reporter.Note(spot, /*printed=*/false);
    Say("note: " + DescribeBlindSpot(spot));
  }
  if (!before.empty() && spots.empty()) {
    Say(fmt::format("all is in view again, with {} publishing",
                    Counted(cluster_.host_count(), "host")));
  }
}

void ClusterWatch::ReportNews(Reporter& reporter) {
  const bool with_orders = steady_clock::now() >= next_orders_;
  if (with_orders) next_orders_ = steady_clock::now() + kOrdersGap;
  absl::StatusOr<Report> report = Look(with_orders);
  if (auto problem = database_.TakeProblem()) reporter.Note(*problem);
  if (!report.ok()) return ReportBlindSpots(reporter, {Unreadable(report.status())});
  std::vector<BlindSpot> spots = std::exchange(report->snapshot.blind_spots, {});
  // A look without the orders misses what is wrong with them, and its count of records is short.
  if (!with_orders) {
    std::erase_if(spots, IsAboutSkippedRecords);
    std::ranges::copy_if(blind_spots_, std::back_inserter(spots), MayComeFromOrders);
  }
  ReportBlindSpots(reporter, spots);

  std::vector<Finding> hazards;
  for (Finding& finding : std::exchange(report->findings, {})) {
    if (finding.severity != Severity::kError) {
      hazards.push_back(std::move(finding));
      continue;
    }
    const std::string occurrence = OccurrenceOf(report->snapshot, finding);
    if (!standing_.insert(occurrence).second) continue;
    reporter.Propose(occurrence, Concluded({report->snapshot, {std::move(finding)}}));
    reporter.Keep(occurrence);
  }
  if (!hazards.empty())
    reporter.Propose("orders", Concluded({std::move(report->snapshot), std::move(hazards)}));
  reporter.FlushFindings();
}

}  // namespace waitgraph
