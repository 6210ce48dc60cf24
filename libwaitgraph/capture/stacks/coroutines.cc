#include "libwaitgraph/capture/stacks/coroutines.h"

#include <algorithm>

#include "libwaitgraph/platform/resume_points.h"

namespace waitgraph {
namespace {

// A frame starts with the addresses of its body and of its destroyer. Then come its promise, the
// number of its resume point, and its locals.
struct CoroutineFrame {
  Address start;
  uint64_t size;
  Address body;
  std::vector<uint8_t> code;
  uint32_t number_field;
};

class CoroutineWalk {
 public:
  CoroutineWalk(Symbolizer& symbolizer, const Memory& memory)
      : symbolizer_(symbolizer), memory_(memory) {}

  std::optional<CoroutineFrame> FrameAround(Address local) const {
    const Address first{Raw(local) & ~(kAlignment - 1)};
    for (uint64_t back = 0; back < kLargestFrame; back += kAlignment) {
      if (!memory_.Read<Address>(first - back)) break;
      if (std::optional<CoroutineFrame> frame = FrameAt(first - back))
        return local < frame->start + frame->size ? frame : std::nullopt;
    }
    return std::nullopt;
  }

  // The frame that is one of `parent`'s locals and whose promise points back, as that of whatever
  // is awaited must. A pointer may be to a frame or to its promise.
  std::optional<CoroutineFrame> AwaitedBy(const CoroutineFrame& parent) const {
    const std::vector<Address> words = WordsOf(parent, parent.size);
    for (size_t i = parent.number_field / sizeof(Address); i < words.size(); ++i) {
      std::optional<CoroutineFrame> child = FrameAt(words[i]);
      if (!child) child = FrameAt(words[i] - kPromise);
      if (child && child->start != parent.start &&
          std::ranges::any_of(WordsOf(*child, child->number_field), [&](Address word) {
            return word == parent.start || word == parent.start + kPromise;
          }))
        return child;
    }
    return std::nullopt;
  }

  std::optional<Address> SuspensionOf(const CoroutineFrame& frame) const {
    const auto number = memory_.Read<uint16_t>(frame.start + frame.number_field);
    const std::vector<size_t> stores =
        number ? FindSuspensions(frame.code, frame.number_field, *number) : std::vector<size_t>();
    const auto line_of = [&](size_t at) {
      return symbolizer_.FramesAt(frame.body + at).back().line;
    };
    if (stores.empty() ||
        std::ranges::any_of(stores, [&](size_t at) { return line_of(at) != line_of(stores[0]); }))
      return std::nullopt;
    return frame.body + stores.front();
  }

 private:
  static constexpr uint64_t kAlignment = 16;
  static constexpr uint64_t kPromise = 2 * sizeof(Address);
  static constexpr uint64_t kLargestFrame = 32 * 1024;

  std::vector<Address> WordsOf(const CoroutineFrame& frame, uint64_t bytes) const {
    return memory_.ReadArray<Address>(frame.start, bytes / sizeof(Address));
  }

  // As glibc's malloc records it before the block, and marks it as in use after it.
  std::optional<uint64_t> SizeOfBlock(Address start) const {
    const uint64_t size = memory_.Read<uint64_t>(start - 8).value_or(0) & ~uint64_t{7};
    const bool is_block = size > kPromise && size <= kLargestFrame && size % kAlignment == 0 &&
                          (memory_.Read<uint64_t>(start - 8 + size).value_or(0) & 1) != 0;
    return is_block ? std::optional(size - 8) : std::nullopt;
  }

  std::optional<CoroutineFrame> FrameAt(Address start) const {
    if (Raw(start) % kAlignment != 0) return std::nullopt;
    const std::optional<Address> body = memory_.Read<Address>(start);
    if (!body || symbolizer_.ModuleAt(*body) == nullptr) return std::nullopt;
    const auto [function, length] = symbolizer_.FunctionAround(*body);
    const std::optional<uint64_t> size = SizeOfBlock(start);
    if (function != *body || length == 0 || !size ||
        !symbolizer_.FramesAt(*body).back().is_coroutine)
      return std::nullopt;
    std::vector<uint8_t> code = memory_.ReadArray<uint8_t>(*body, length);
    const std::optional<uint32_t> field = FindResumeNumber(code);
    if (!field || !symbolizer_.conventions().is_x86() || *field >= *size) return std::nullopt;
    return CoroutineFrame{start, *size, *body, std::move(code), *field};
  }

  Symbolizer& symbolizer_;
  const Memory& memory_;
};

}  // namespace

std::vector<Address> FindAwaiters(Symbolizer& symbolizer, const Memory& memory, Address pc,
                                  Address local) {
  constexpr size_t kDeepest = 64;
  const CoroutineWalk walk(symbolizer, memory);
  const Address body = symbolizer.FunctionAround(pc).first;
  std::vector<Address> awaiters;
  for (auto frame = walk.FrameAround(local); frame && awaiters.size() < kDeepest;
       frame = walk.AwaitedBy(*frame)) {
    if (frame->body == body) return {awaiters.rbegin(), awaiters.rend()};
    const std::optional<Address> suspension = walk.SuspensionOf(*frame);
    if (!suspension) break;
    awaiters.push_back(*suspension);
  }
  return {};
}

}  // namespace waitgraph
