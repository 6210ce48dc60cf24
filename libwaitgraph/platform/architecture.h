// The architectures whose processes waitgraph reads. A core may be of either.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/platform/aarch64.h"
#include "libwaitgraph/platform/x86_64.h"

namespace waitgraph {

#if defined(__x86_64__)
using OwnArchitecture = X86;
#else
using OwnArchitecture = Aarch64;
#endif

// The members of the same names in x86_64.h.
struct Conventions {
  uint16_t elf_machine;
  size_t frame_pointer;
  size_t stack_pointer;
  size_t register_count;
  size_t first_argument;
  uint64_t callee_saved;
  std::optional<uint64_t> caller_above_frame_pointer;

  bool is_x86() const { return elf_machine == EM_X86_64; }
};

// This machine's own, for null.
const Conventions& ConventionsOf(const Memory* memory);

// The bits of a saved return address that are the address. On aarch64 a signature may be above.
inline constexpr uint64_t kAddressBits = (uint64_t{1} << 48) - 1;

struct Registers {
  Address pc{};
  Address stack_pointer{};
  std::optional<uint64_t> frame_pointer;
  // By DWARF number, where more than those are known.
  std::array<std::optional<uint64_t>, Aarch64::kRegisterCount> general;

  static Registers At(Address pc, Address sp, std::optional<uint64_t> fp = std::nullopt) {
    return {pc, sp, fp};
  }

  template <typename Architecture>
  static Registers From(Address pc,
                        const std::array<uint64_t, Architecture::kRegisterCount>& values) {
    Registers registers{pc, Address{values[Architecture::kStackPointer]},
                        values[Architecture::kFramePointer]};
    std::ranges::copy(values, registers.general.begin());
    return registers;
  }

  Address sp() const { return stack_pointer; }
  std::optional<uint64_t> ByNumber(size_t number, const Conventions& conventions) const;
};

}  // namespace waitgraph
