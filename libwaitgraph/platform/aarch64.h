// aarch64. See x86_64.h for what the members mean.
#pragma once

#include <elf.h>

#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/platform/system_call.h"

namespace waitgraph {

struct Aarch64 {
  static constexpr uint16_t kElfMachine = EM_AARCH64;
  static constexpr bool kReadsCores = false;

  static constexpr size_t kFramePointer = 29;
  static constexpr size_t kStackPointer = 31;
  static constexpr size_t kRegisterCount = 32;
  static constexpr size_t kFirstArgument = 0;
  static constexpr uint64_t kCalleeSaved = 0x3ff8'0000;

  static constexpr uint64_t kAddressBits = (uint64_t{1} << 48) - 1;  // A signature may be above.
  static constexpr std::optional<uint64_t> kCallerAboveFramePointer = std::nullopt;

  struct KernelRegisters {
    std::array<uint64_t, kRegisterCount> general;
    uint64_t pc;
    uint64_t pstate;

    Address Pc() const { return Address{pc}; }
    std::array<uint64_t, kRegisterCount> ByDwarfNumber() const { return general; }

    // A core keeps these two in other notes.
    static Address ThreadPointer() { return {}; }
    static std::optional<SystemCall> InterruptedCall() { return std::nullopt; }
  };

  // Calls are not decoded, so a hold's stack ends with its trail.
  static std::vector<Address> FindCalls(std::span<const uint8_t> /*code*/, Address /*start*/,
                                        Address /*callee*/) {
    return {};
  }
};

}  // namespace waitgraph
