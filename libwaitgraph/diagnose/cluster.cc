#include "libwaitgraph/diagnose/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/services.h"
#include "libwaitgraph/capture/sessions.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;

constexpr auto kSilence = milliseconds(2000);
constexpr size_t kMaxKeys = 100'000;
constexpr size_t kKeysPerBatch = 64;
// The next publication may have been under way when a cycle was first seen. The one after was not.
constexpr uint64_t kConfirmations = 2;

absl::StatusOr<std::set<std::string>> ListKeys(RedisClient& redis, const std::string& pattern) {
  std::set<std::string> keys;
  std::string cursor = "0";
  do {
    const auto replies = redis.Run({{"SCAN", cursor, "MATCH", pattern, "COUNT", "10000"}});
    if (!replies.ok()) return replies.status();
    const RedisReply& page = replies->front();
    if (page.elements.size() != 2) return absl::UnavailableError(page.text);
    cursor = page.elements[0].text;
    for (const RedisReply& key : page.elements[1].elements) keys.insert(key.text);
  } while (cursor != "0" && keys.size() < kMaxKeys);
  return keys;
}

// A key holds the pid of its monitor, which tells several on one host apart.
std::string DescribeHost(const std::string& key, const std::string& name) {
  const size_t end = key.rfind(':');
  const size_t start = key.rfind(':', end - 1) + 1;
  return fmt::format("{} (monitor {})", name, key.substr(start, end - start));
}

}  // namespace

absl::StatusOr<std::vector<ClusterRecord>> FetchRecords(RedisClient& redis, bool with_orders) {
  const auto listed = ListKeys(redis, "waitgraph:*");
  if (!listed.ok()) return listed.status();
  std::vector<ClusterRecord> records;
  for (const std::string& key : *listed) {
    if (key.starts_with(kWaitsKeyPrefix) || (with_orders && key.starts_with(kOrdersKeyPrefix)))
      records.push_back({key});
  }
  std::vector<ClusterRecord> present;
  for (size_t start = 0; start < records.size(); start += kKeysPerBatch) {
    const size_t count = std::min(kKeysPerBatch, records.size() - start);
    std::vector<RedisCommand> commands;
    for (const ClusterRecord& record : std::span(records).subspan(start, count)) {
      commands.push_back({"PTTL", record.key});
      commands.push_back({"GETRANGE", record.key, "0", std::to_string(kMaxPublicationSize)});
    }
    const auto replies = redis.Run(commands);
    if (!replies.ok()) return replies.status();
    for (size_t i = 0; i < count; ++i) {
      constexpr int64_t kNoSuchKey = -2;
      const int64_t left = (*replies)[2 * i].number;
      if (left == kNoSuchKey) continue;
      present.push_back({records[start + i].key, kWaitsExpiry - milliseconds(left),
                         DecodePublication((*replies)[2 * i + 1].text)});
    }
  }
  return present;
}

void Cluster::AddRecords(std::vector<ClusterRecord> records, Report& report,
                         std::vector<Source>& sources) {
  std::map<std::string, std::string> unheard = known_hosts_;
  size_t skipped = 0;
  host_count_ = 0;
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
  std::vector<std::string>& notes = report.snapshot.blind_spots;
  for (const auto& [key, name] : unheard) {
    notes.push_back(
        fmt::format("host {} has gone silent, so its state is unknown and its waits are left out",
                    DescribeHost(key, name)));
  }
  if (skipped > 0) {
    notes.push_back(
        fmt::format("skipped {} in Redis as malformed, over 8 MiB or from another release",
                    Counted(skipped, "record")));
  }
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
  LinkServices(report);
  if (sessions != nullptr) AddSessions(report.snapshot, *sessions);
  std::map<std::string, Sequences> earlier = std::exchange(first_seen_, {});
  report.findings = FindStuck(report.snapshot);
  has_pending_ = 0 < std::erase_if(report.findings, [&](const Finding& finding) {
                   return !IsConfirmed(report.snapshot, finding, sources, earlier);
                 });
  std::ranges::move(FindInHistory(report.snapshot), std::back_inserter(report.findings));
  return report;
}

}  // namespace waitgraph
