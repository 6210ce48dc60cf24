// What a monitor keeps in Redis. docs/services.md describes it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

inline constexpr std::string_view kWaitsKeyPrefix = "waitgraph:waits:";
inline constexpr std::string_view kOrdersKeyPrefix = "waitgraph:orders:";
inline constexpr std::chrono::milliseconds kPublicationGap{400};
inline constexpr std::chrono::milliseconds kOrdersGap{2000};
// A host that goes silent is shown as unknown for this long.
inline constexpr std::chrono::milliseconds kWaitsExpiry = std::chrono::minutes(1);
inline constexpr std::chrono::milliseconds kOrdersExpiry = std::chrono::minutes(10);
inline constexpr size_t kMaxPublicationSize = size_t{8} << 20;

struct Publication {
  std::string host;
  uint64_t sequence = 0;
  bool has_ended = false;
  Snapshot snapshot;
};

std::string EncodePublication(Publication publication);

// Null if it is malformed, too large, or of another version. Its processes get its host.
std::optional<Publication> DecodePublication(std::string_view text);

}  // namespace waitgraph
