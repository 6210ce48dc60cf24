#include "libwaitgraph/diagnose/cluster.h"

#include <algorithm>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/global_resources.h"
#include "libwaitgraph/capture/sessions.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;

constexpr auto kSilence = milliseconds(2000);
// The next publication may have been under way when a cycle was first seen. The one after was not.
constexpr uint64_t kConfirmations = 2;

// Growing would touch twice the memory, which takes longer than the analysis.
void ReserveRows(const std::vector<ClusterRecord>& records, Snapshot& snapshot) {
  size_t actors = 0;
  size_t resources = 0;
  for (const ClusterRecord& record : records) {
    if (!record.publication) continue;
    actors += record.publication->snapshot.actors.size();
    resources += record.publication->snapshot.resources.size();
  }
  snapshot.actors.rows.reserve(actors);
  snapshot.resources.rows.reserve(resources);
}

}  // namespace

void Cluster::AddRecords(std::vector<ClusterRecord> records, Report& report,
                         std::vector<Source>& sources) {
  std::map<std::string, std::string> unheard = known_hosts_;
  size_t skipped = 0;
  host_count_ = 0;
  ReserveRows(records, report.snapshot);
  for (ClusterRecord& record : records) {
    if (!record.publication) {
      ++skipped;
      continue;
    }
    Publication& publication = *record.publication;
    if (record.key.starts_with(kWaitsKeyPrefix)) {
      unheard[record.key] = known_hosts_[record.key] = publication.host;
      if (publication.has_ended) known_hosts_.erase(record.key);
      if (record.age > kSilence && !publication.has_ended) continue;
      unheard.erase(record.key);
      if (publication.has_ended) continue;
      ++host_count_;
    }
    Append(report, {std::move(publication.snapshot)});
    sources.resize(report.snapshot.processes.size(), {record.key, publication.sequence});
  }
  std::vector<BlindSpot>& spots = report.snapshot.blind_spots;
  for (const auto& [key, name] : unheard)
    spots.push_back(
        {.kind = BlindSpotKind::kSilentHost, .name = name, .detail = MonitorInKey(key)});
  if (skipped > 0) spots.push_back({.kind = BlindSpotKind::kSkippedRecords, .count = skipped});
}

bool Cluster::IsConfirmed(const Snapshot& snapshot, const Finding& finding,
                          const std::vector<Source>& sources,
                          std::map<std::string, Sequences>& earlier) {
  const std::string occurrence = OccurrenceOf(snapshot, finding);
  Sequences& first = first_seen_[occurrence] = std::move(earlier[occurrence]);
  bool is_confirmed = true;
  for (const ActorId id : finding.culprits) {
    const Actor& culprit = snapshot.actors[id];
    if (finding.confidence == Confidence::kInferred) {
      is_confirmed &= milliseconds(culprit.waited_ms.value_or(INT32_MAX)) >= kSuspicionDelay;
    }
    if (Index(culprit.process) >= sources.size()) continue;  // The database was read just now.
    const Source& source = sources[Index(culprit.process)];
    is_confirmed &= source.sequence >=
                    first.try_emplace(source.key, source.sequence).first->second + kConfirmations;
  }
  return is_confirmed;
}

Report Cluster::Merge(std::vector<ClusterRecord> records, const DatabaseSessions* sessions) {
  Report report;
  std::vector<Source> sources;  // By ProcessId.
  AddRecords(std::move(records), report, sources);
  UnifyGlobalResources(report);
  if (sessions != nullptr) AddSessions(report.snapshot, *sessions);
  std::map<std::string, Sequences> earlier = std::exchange(first_seen_, {});
  report.findings = FindStuck(report.snapshot);
  std::erase_if(report.findings, [&](const Finding& finding) {
    return finding.particulars.is_tentative && !IsHopeless(report.snapshot, finding);
  });
  has_pending_ = 0 < std::erase_if(report.findings, [&](const Finding& finding) {
                   return !IsConfirmed(report.snapshot, finding, sources, earlier);
                 });
  std::ranges::move(FindInHistory(report.snapshot), std::back_inserter(report.findings));
  return report;
}

}  // namespace waitgraph
