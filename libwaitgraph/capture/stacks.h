// Works out the stack behind each kind of StackSource.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "libwaitgraph/capture/capture.h"

namespace waitgraph {

// A stack before it is symbolised. Equal ones give equal stacks.
struct RawStack {
  Symbolizer* symbolizer = nullptr;
  std::vector<Address> pcs;
  bool is_cut_short = false;
  bool is_trail = false;  // Only its first few frames were ever recorded.
  bool is_first_seen = false;

  auto operator<=>(const RawStack&) const = default;
};

Stack Symbolize(const RawStack& raw);

class StackReader {
 public:
  StackReader(Target& target, bool may_stop) : target_(target), may_stop_(may_stop) {}

  RawStack Read(const StackSource& source);

 private:
  RawStack FromThread(const ThreadState& thread);
  RawStack FromSavedSite(const StackSource::SavedSite& saved);

  Target& target_;
  bool may_stop_;
  std::optional<absl::flat_hash_map<uint32_t, Address>> saved_sites_;
};

}  // namespace waitgraph
