#include "libwaitgraph/platform/prologue.h"

#include <algorithm>
#include <cstring>

namespace waitgraph {

std::optional<uint64_t> LeastFrameSize(std::span<const uint8_t> code) {
  constexpr uint8_t kSetFramePointer[] = {0x48, 0x89, 0xe5};  // mov %rsp, %rbp
  constexpr uint8_t kWide = 0x48;
  constexpr uint8_t kWithByte = 0x83;
  constexpr uint8_t kWithWord = 0x81;
  constexpr uint8_t kSubtractFromSp = 0xec;
  constexpr uint8_t kAddToSp = 0xc4;
  constexpr uint8_t kMinus128 = 0x80;
  constexpr size_t kLongest = 7;
  const auto set = std::search(code.begin(), code.end(), std::begin(kSetFramePointer),
                               std::end(kSetFramePointer));
  if (set == code.end()) return std::nullopt;
  for (std::span rest(set, code.end()); rest.size() >= kLongest; rest = rest.subspan(1)) {
    if (rest[0] != kWide) continue;
    if (rest[1] == kWithByte && rest[2] == kSubtractFromSp && rest[3] < kMinus128) return rest[3];
    if (rest[1] == kWithByte && rest[2] == kAddToSp && rest[3] == kMinus128) return 128;
    if (rest[1] == kWithWord && rest[2] == kSubtractFromSp) {
      uint32_t size = 0;
      std::memcpy(&size, &rest[3], sizeof(size));
      return size;
    }
  }
  return 0;
}

}  // namespace waitgraph
