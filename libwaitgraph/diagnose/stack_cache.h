// Resolves capture after capture, without reading debug information for what it has seen before.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <chrono>
#include <optional>
#include <string>
#include <tuple>

#include "libwaitgraph/capture/capture.h"

namespace waitgraph {

class StackCache {
 public:
  // A thread's own stack stays empty if its wait is a passing one, or if resolving has lately taken
  // too long. No thread is stopped.
  Snapshot Resolve(Capture capture);

 private:
  // The ledger's nonce, a sort of source, and two numbers that it gives.
  using Key = std::tuple<uint64_t, size_t, uint64_t, uint64_t>;

  static std::optional<Key> KeyOf(const Capture& capture, StackId id);
  static std::optional<Key> KeyOf(const Capture& capture, const Resource& resource);
  void Learn(const Capture& capture, const std::vector<StackId>& used);

  absl::flat_hash_map<Key, Stack> stacks_;
  absl::flat_hash_map<Key, std::string> names_;
  std::chrono::steady_clock::time_point next_learning_;
};

}  // namespace waitgraph
