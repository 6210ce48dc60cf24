// Works out the stack behind each kind of StackSource.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <tuple>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/capture/stacks/interpreted_frames.h"

namespace waitgraph {

// A stack before it is symbolised. Equal ones give equal stacks.
struct RawStack {
  Symbolizer* symbolizer = nullptr;
  std::vector<Address> pcs;
  InterpretedFrames interpreted;
  bool is_cut_short = false;
  bool is_trail = false;  // Only its first few frames were ever recorded.
  bool is_first_seen = false;
  bool is_read_later = false;
  bool is_from_other_thread = false;
  std::vector<Address> origin_pcs;  // Where its thread was started.

  std::vector<Address> sps;  // As far as they are known. Threads that are alike differ in these.
  std::vector<size_t> interrupted;  // As in a Backtrace.

  auto Key() const {
    return std::tie(symbolizer, pcs, interpreted, is_cut_short, is_trail, is_first_seen,
                    is_read_later, is_from_other_thread, origin_pcs);
  }
  bool operator<(const RawStack& other) const { return Key() < other.Key(); }
};

Stack Symbolize(const RawStack& raw, const Runtimes& runtimes);

class StackReader {
 public:
  StackReader(Target& target, bool may_stop) : target_(target), may_stop_(may_stop) {}

  RawStack Read(const StackSource& source);

 private:
  bool HasStayed(const ThreadState& thread) const;
  RawStack FromThread(const ThreadState& thread);
  RawStack FromSample(const ThreadState& thread, const ThreadSample& sample, bool has_stayed);
  const RawStack& ThreadStack(size_t index);
  RawStack FromHold(const StackSource::Held& held);
  RawStack FromSavedSite(const StackSource::SavedSite& saved, bool is_origin = false);

  Target& target_;
  bool may_stop_;
  std::map<size_t, RawStack> thread_stacks_;
  std::optional<absl::flat_hash_map<uint32_t, Address>> saved_sites_;
};

}  // namespace waitgraph
