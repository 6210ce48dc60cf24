// aarch64. See x86_64.h for what the members mean.
#pragma once

#include <elf.h>

#include <optional>
#include <string_view>

#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/platform/system_call.h"

namespace waitgraph {

struct Aarch64 {
  static constexpr uint16_t kElfMachine = EM_AARCH64;

  static constexpr size_t kFramePointer = 29;
  static constexpr size_t kStackPointer = 31;
  static constexpr size_t kRegisterCount = 32;
  static constexpr size_t kFirstArgument = 0;
  static constexpr uint64_t kCalleeSaved = 0x3ff8'0000;

  static constexpr std::optional<uint64_t> kCallerAboveFramePointer = std::nullopt;

  struct KernelRegisters {
    std::array<uint64_t, kRegisterCount> general;
    uint64_t pc;
    uint64_t pstate;

    Address Pc() const { return Address{pc}; }
    std::array<uint64_t, kRegisterCount> ByDwarfNumber() const { return general; }

    static Address ThreadPointer() { return {}; }  // A core keeps it in another note.

    // Only if the pc is at kSystemCallInstruction, or the call has returned EINTR just after one.
    std::optional<SystemCall> InterruptedCall() const {
      return SystemCall{static_cast<long>(general[8]),
                        {general[0], general[1], general[2], general[3], general[4], general[5]}};
    }
  };

  static constexpr std::string_view kSystemCallInstruction{"\x01\x00\x00\xd4", 4};
};

}  // namespace waitgraph
