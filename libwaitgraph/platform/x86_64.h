// x86-64. The comments here also describe the members of every other architecture.
#pragma once

#include <elf.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/platform/system_call.h"

namespace waitgraph {

struct X86 {
  static constexpr uint16_t kElfMachine = EM_X86_64;

  // By DWARF number.
  static constexpr size_t kFramePointer = 6;
  static constexpr size_t kStackPointer = 7;
  static constexpr size_t kRegisterCount = 16;
  static constexpr size_t kFirstArgument = 5;
  static constexpr uint64_t kCalleeSaved = 0xf048;  // A bit for each, without the stack pointer.

  // Where a function keeps a frame pointer, its unwind tables put the caller's stack pointer this
  // far above that. Null if they go by the stack pointer even so.
  static constexpr std::optional<uint64_t> kCallerAboveFramePointer = 16;

  // As ptrace and a core file give them.
  struct KernelRegisters {
    uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax, rip,
        cs, eflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;

    Address Pc() const { return Address{rip}; }
    Address ThreadPointer() const { return Address{fs_base}; }

    std::array<uint64_t, kRegisterCount> ByDwarfNumber() const {
      return {rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15};
    }

    // A call that a dump interrupted has EINTR, or one of the kernel's own codes for restarting it.
    std::optional<SystemCall> InterruptedCall() const {
      const auto result = static_cast<int64_t>(rax);
      const bool is_interrupted = result == -EINTR || (result >= -516 && result <= -512);
      if (static_cast<int64_t>(orig_rax) < 0 || !is_interrupted) return std::nullopt;
      return SystemCall{static_cast<long>(orig_rax), {rdi, rsi, rdx, r10, r8, r9}};
    }
  };

  // An address inside each direct call to `callee` in `code`, which is loaded at `start`.
  static std::vector<Address> FindCalls(std::span<const uint8_t> code, Address start,
                                        Address callee) {
    constexpr uint8_t kCallOpcode = 0xe8;
    constexpr size_t kCallSize = 5;
    std::vector<Address> calls;
    for (size_t end = kCallSize; end <= code.size(); ++end) {
      int32_t distance = 0;
      std::memcpy(&distance, &code[end - sizeof(distance)], sizeof(distance));
      if (code[end - kCallSize] == kCallOpcode &&
          start + end + static_cast<uint64_t>(distance) == callee) {
        calls.push_back(start + end - 1);
      }
    }
    return calls;
  }
};

}  // namespace waitgraph
