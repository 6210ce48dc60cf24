#include "libwaitgraph/diagnose/cluster_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr auto kLookGap = milliseconds(200);
// Time for a wait that has just begun to be published.
constexpr auto kShortestDump = milliseconds(600);
constexpr auto kLongestDump = milliseconds(4000);

bool IsAboutSkippedRecords(const std::string& note) { return note.starts_with("skipped "); }

Report Concluded(Report report) {
  Conclude(report);
  return report;
}

}  // namespace

absl::StatusOr<Report> ClusterWatch::Look(bool with_orders) {
  absl::StatusOr<std::vector<ClusterRecord>> records = FetchRecords(redis_, with_orders);
  if (!records.ok()) {
    return absl::UnavailableError(
        fmt::format("cannot read Redis at {} ({}); check that it is up, and the URL's password and "
                    "TLS settings",
                    redis_.url().Where(), std::string(records.status().message())));
  }
  Report report = cluster_.Merge(*std::move(records), database_.Recent().get());
  database_.Follow(report.snapshot);
  return report;
}

absl::StatusOr<Report> ClusterWatch::Dump() {
  const auto start = steady_clock::now();
  database_.Fresh();
  for (;; std::this_thread::sleep_for(kLookGap)) {
    const auto elapsed = steady_clock::now() - start;
    absl::StatusOr<Report> report = Look(elapsed >= kShortestDump);
    if (!report.ok()) return report;
    if (elapsed < kShortestDump || (cluster_.has_pending() && elapsed < kLongestDump)) continue;
    std::vector<std::string>& notes = report->snapshot.blind_spots;
    if (cluster_.has_pending())
      notes.emplace_back("a cycle was seen, but its hosts did not confirm it in time");
    if (cluster_.host_count() == 0)
      notes.emplace_back(
          "no host is publishing now; start the services with waitgraph run --publish");
    if (auto problem = database_.TakeProblem()) notes.push_back(*std::move(problem));
    database_.NoteUnknownSessions(report->snapshot);
    report->chains = WaitChains(report->snapshot, report->findings);
    Conclude(*report);
    return report;
  }
}

void ClusterWatch::ReportNotes(Reporter& reporter, const std::vector<std::string>& notes) {
  const std::set<std::string> before = std::exchange(notes_, {notes.begin(), notes.end()});
  for (const std::string& note : notes) {
    if (before.contains(note)) continue;
    reporter.Note(note, /*printed=*/false);
    Say("note: " + note);
  }
  if (!before.empty() && notes.empty()) {
    Say(fmt::format("all is in view again, with {} publishing",
                    Counted(cluster_.host_count(), "host")));
  }
}

void ClusterWatch::ReportNews(Reporter& reporter) {
  const bool with_orders = steady_clock::now() >= next_orders_;
  if (with_orders) next_orders_ = steady_clock::now() + kOrdersGap;
  absl::StatusOr<Report> report = Look(with_orders);
  if (auto problem = database_.TakeProblem()) reporter.Note(*problem);
  if (!report.ok()) return ReportNotes(reporter, {std::string(report.status().message())});
  std::vector<std::string> notes = std::exchange(report->snapshot.blind_spots, {});
  // A look without the orders does not count those among them that are malformed.
  if (!with_orders) std::erase_if(notes, IsAboutSkippedRecords);
  if (!with_orders) std::ranges::copy_if(notes_, std::back_inserter(notes), IsAboutSkippedRecords);
  ReportNotes(reporter, notes);

  std::vector<Finding> hazards;
  for (Finding& finding : std::exchange(report->findings, {})) {
    if (finding.severity == Severity::kWarning) {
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
