// The registers in a sample from the kernel's profiler.
#pragma once

#include <span>

#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {

// The general ones and the pc, as bits in the order of <asm/perf_regs.h>.
inline constexpr uint64_t kSampledRegisters =
    OwnArchitecture::kElfMachine == EM_X86_64 ? 0xff'01ff : 0x1'ffff'ffff;
inline constexpr size_t kSampledRegisterCount = OwnArchitecture::kRegisterCount + 1;

inline Registers RegistersOfSample(std::span<const uint64_t, kSampledRegisterCount> values) {
  constexpr bool kIsX86 = OwnArchitecture::kElfMachine == EM_X86_64;
  constexpr std::array<uint8_t, 8> kFirstEight = {0, 3, 2, 1, 4, 5, 6, 7};
  std::array<uint64_t, OwnArchitecture::kRegisterCount> general{};
  for (size_t number = 0; number < general.size(); ++number) {
    size_t place = number;
    if (kIsX86) place = number < kFirstEight.size() ? kFirstEight.at(number) : number + 1;
    general.at(number) = values[place];
  }
  return Registers::From<OwnArchitecture>(
      Address{kIsX86 ? values[kFirstEight.size()] : values.back()}, general);
}

}  // namespace waitgraph
