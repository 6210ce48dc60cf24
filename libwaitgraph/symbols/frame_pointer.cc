#include "libwaitgraph/symbols/frame_pointer.h"

#include <algorithm>

#include "libwaitgraph/platform/call_decoding.h"
#include "libwaitgraph/platform/prologue.h"

namespace waitgraph {
namespace {

// Looks for the record of the frame at which a walk has ended: the caller's frame pointer, and a
// return address. The frame's own unused bytes may hold the records of calls that are long over.
class FramePointerSearch {
 public:
  FramePointerSearch(Symbolizer& symbolizer, const Memory& code, const Backtrace& known)
      : symbolizer_(symbolizer), code_(code), pc_(known.pcs.back()), sp_(known.sps.back()) {}

  std::optional<Address> Find(const Memory& stack) {
    const std::optional<uint64_t> least = LeastSizeOf(StartOf(pc_));
    const Address first = sp_ + least.value_or(0);
    const std::vector<Address> words = stack.ReadArray<Address>(first, kMaxWords);
    bool has_passed_one = false;
    size_t tries = 0;
    for (size_t i = 0; i + 1 < words.size() && tries < kMaxTries; ++i) {
      const Address return_address = words[i + 1];
      if (symbolizer_.ModuleAt(return_address) == nullptr) continue;
      ++tries;
      const Address record = first + i * sizeof(Address);
      const std::optional<Address> callee = CalleeBefore(code_, return_address);
      const Address start = StartOf(pc_).value_or(callee.value_or(Address{}));
      const bool is_its_call = callee == start && start <= pc_;
      const bool is_in_place = IsWherePrologueLeavesIt(start, record);
      if (is_its_call && is_in_place) return record;
      const Backtrace trace = symbolizer_.Unwind(Registers::At(pc_, sp_, Raw(record)), stack, 256);
      if (!trace.is_complete || !StartOf(pc_)) continue;
      // A frame that has grown, as by alloca, leaves only the calls to go by. Past a record that
      // may have been the true one, a call through a pointer could be that of an outer frame.
      if ((is_in_place && !IsInOwnFunction(trace, 1)) ||
          ((is_its_call || (!callee && !has_passed_one)) && AreCallsSound(trace)))
        return record;
      has_passed_one |= callee.has_value() && !IsInOwnFunction(trace, 1);
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kMaxWords = 32 * 1024;
  static constexpr size_t kMaxTries = 256;

  std::optional<Address> StartOf(Address pc) const { return symbolizer_.StartOfFunction(pc); }

  std::optional<uint64_t> LeastSizeOf(std::optional<Address> start) const {
    constexpr uint64_t kPrologueBytes = 64;
    if (!start || *start > pc_) return std::nullopt;
    const uint64_t size = std::min(kPrologueBytes, Raw(pc_) - Raw(*start) + 2);
    return LeastFrameSize(code_.ReadArray<uint8_t>(*start, size));
  }

  // Between the two lie only saved registers, and any arguments that were pushed for the call.
  bool IsWherePrologueLeavesIt(Address start, Address record) const {
    constexpr uint64_t kSlack = 8 * sizeof(Address);
    const std::optional<uint64_t> least = LeastSizeOf(start);
    return least && record >= sp_ + *least && record <= sp_ + *least + kSlack;
  }

  bool IsInOwnFunction(const Backtrace& trace, size_t from) const {
    return std::any_of(trace.pcs.begin() + static_cast<ptrdiff_t>(from), trace.pcs.end(),
                       [&](Address pc) { return StartOf(pc) == StartOf(pc_); });
  }

  // Whether each direct call goes to the function of the frame before it. A record that was left
  // by one of the frame's own calls leads back through the frame.
  bool AreCallsSound(const Backtrace& trace) const {
    for (size_t i = 1; i < trace.pcs.size(); ++i) {
      const std::optional<Address> callee = CalleeBefore(code_, trace.pcs[i] + 1);
      const std::optional<Address> start = StartOf(trace.pcs[i - 1]);
      if (callee && start && callee != start) return false;
    }
    return !IsInOwnFunction(trace, 1);
  }

  Symbolizer& symbolizer_;
  const Memory& code_;
  Address pc_;
  Address sp_;
};

}  // namespace

Backtrace UnwindSleeper(Symbolizer& symbolizer, Registers& registers, const Memory& stack,
                        const Memory& code, size_t max_frames) {
  Backtrace trace = symbolizer.Unwind(registers, stack, max_frames);
  std::optional<uint64_t>& frame_pointer = registers.frame_pointer;
  if (trace.is_complete || frame_pointer || !symbolizer.conventions().caller_above_frame_pointer ||
      trace.pcs.size() >= max_frames || !symbolizer.KeepsFramePointer(trace.pcs.back()))
    return trace;
  const std::optional<Address> found = FramePointerSearch(symbolizer, code, trace).Find(stack);
  if (!found) return trace;
  // No inner frame has saved it, or the walk would have had it. So the register still holds it.
  frame_pointer = Raw(*found);
  return symbolizer.Unwind(registers, stack, max_frames);
}

}  // namespace waitgraph
