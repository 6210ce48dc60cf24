#include "libwaitgraph/remote/records.h"

#include <algorithm>
#include <set>
#include <span>

namespace waitgraph {
namespace {

constexpr size_t kMaxKeys = 100'000;
constexpr size_t kKeysPerBatch = 64;

absl::StatusOr<std::set<std::string>> ListKeys(RedisClient& redis, const std::string& pattern) {
  std::set<std::string> keys;
  std::string cursor = "0";
  do {
    const auto replies = redis.Run({{"SCAN", cursor, "MATCH", pattern, "COUNT", "10000"}});
    if (!replies.ok()) return replies.status();
    const RedisReply& page = replies->front();
    if (page.is_error) return RefusalIn(page);
    if (page.elements.size() != 2)
      return absl::UnavailableError("it does not answer as Redis does");
    cursor = page.elements[0].text;
    for (const RedisReply& key : page.elements[1].elements) keys.insert(key.text);
  } while (cursor != "0" && keys.size() < kMaxKeys);
  return keys;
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
    for (const RedisReply& reply : *replies) {
      // A key of another type is somebody's malformed record, and no fault of the server's.
      if (reply.is_error && !reply.text.starts_with("WRONGTYPE")) return RefusalIn(reply);
    }
    for (size_t i = 0; i < count; ++i) {
      constexpr int64_t kNoSuchKey = -2;
      const int64_t left = (*replies)[2 * i].number;
      if (left == kNoSuchKey) continue;
      present.push_back({records[start + i].key, kWaitsExpiry - std::chrono::milliseconds(left),
                         DecodePublication((*replies)[2 * i + 1].text)});
    }
  }
  return present;
}

std::string MonitorInKey(const std::string& key) {
  const size_t end = key.rfind(':');
  const size_t start = key.rfind(':', end - 1) + 1;
  return key.substr(start, end - start);
}

}  // namespace waitgraph
