// The architecture whose processes waitgraph reads, which is its own.
#pragma once

#include <array>
#include <optional>

#include "libwaitgraph/platform/aarch64.h"
#include "libwaitgraph/platform/x86_64.h"

namespace waitgraph {

#if defined(__x86_64__)
using Architecture = X86;
#else
using Architecture = Aarch64;
#endif

struct Registers {
  Address pc{};
  std::array<std::optional<uint64_t>, Architecture::kRegisterCount> general;  // By DWARF number.

  static Registers At(Address pc, Address sp, std::optional<uint64_t> fp = std::nullopt);
  static Registers From(const Architecture::KernelRegisters& kernel);

  Address sp() const { return Address{general[Architecture::kStackPointer].value_or(0)}; }
};

}  // namespace waitgraph
