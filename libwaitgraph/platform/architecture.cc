#include "libwaitgraph/platform/architecture.h"

#include <sys/user.h>

#include <algorithm>

namespace waitgraph {

static_assert(sizeof(Architecture::KernelRegisters) == sizeof(user_regs_struct));

Registers Registers::At(Address pc, Address sp, std::optional<uint64_t> fp) {
  Registers registers{pc};
  registers.general[Architecture::kStackPointer] = Raw(sp);
  registers.general[Architecture::kFramePointer] = fp;
  return registers;
}

Registers Registers::From(const Architecture::KernelRegisters& kernel) {
  Registers registers{kernel.Pc()};
  std::ranges::copy(kernel.ByDwarfNumber(), registers.general.begin());
  return registers;
}

}  // namespace waitgraph
