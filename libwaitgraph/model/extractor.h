// Copies the part of a snapshot that something refers to, directly or not.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <concepts>
#include <tuple>

#include "libwaitgraph/model/each_id.h"

namespace waitgraph {

// It follows the kinds of id in `Followed`, and leaves the others as they are.
template <TableId... Followed>
class Extractor {
 public:
  explicit Extractor(const Snapshot& whole) : whole_(whole) {}

  // Returns the id of the row's copy.
  template <typename Id>
  Id Keep(Id id) {
    const auto [copy, is_new] = std::get<Copies<Id>>(copies_).ids.try_emplace(id);
    if (is_new) copy->second = TableOf(part_, id).Add(TableOf(whole_, id)[id]);
    return copy->second;
  }

  void KeepAllIn(auto& value) {
    ForEachId(value, [&]<typename Id>(Id& id) {
      if constexpr ((std::same_as<Id, Followed> || ...)) id = Keep(id);
    });
  }

  // It has only the followed tables.
  Snapshot Finish() {
    while ((RenumberNext<Followed>() || ...)) continue;
    return std::move(part_);
  }

 private:
  template <typename Id>
  struct Copies {
    absl::flat_hash_map<Id, Id> ids;
    size_t renumbered = 0;
  };

  template <typename Id>
  bool RenumberNext() {
    auto& rows = TableOf(part_, Id{}).rows;
    size_t& next = std::get<Copies<Id>>(copies_).renumbered;
    if (next == rows.size()) return false;
    if constexpr (!std::same_as<Id, ProcessId> && !std::same_as<Id, StackId>) {
      auto row = std::move(rows[next]);  // Its table may grow meanwhile.
      KeepAllIn(row);
      rows[next] = std::move(row);
    }
    ++next;
    return true;
  }

  const Snapshot& whole_;
  Snapshot part_;
  std::tuple<Copies<Followed>...> copies_;
};

}  // namespace waitgraph
