// Reads what monitors have published.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/remote/publication.h"
#include "libwaitgraph/remote/redis_client.h"

namespace waitgraph {

struct ClusterRecord {
  std::string key;
  std::chrono::milliseconds age{};
  std::optional<Publication> publication;  // Null if it is malformed or too large.
};

// Every record under waitgraph's keys.
absl::StatusOr<std::vector<ClusterRecord>> FetchRecords(RedisClient& redis, bool with_orders);

// The pid of the monitor that publishes under `key`, which tells several on one host apart.
std::string MonitorInKey(const std::string& key);

}  // namespace waitgraph
