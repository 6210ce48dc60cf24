#include "libwaitgraph/platform/architecture.h"

#include <sys/user.h>

namespace waitgraph {
namespace {

template <typename Architecture>
constexpr Conventions kConventionsOf{Architecture::kElfMachine,
                                     Architecture::kFramePointer,
                                     Architecture::kStackPointer,
                                     Architecture::kRegisterCount,
                                     Architecture::kFirstArgument,
                                     Architecture::kCalleeSaved,
                                     Architecture::kCallerAboveFramePointer};

}  // namespace

static_assert(sizeof(OwnArchitecture::KernelRegisters) == sizeof(user_regs_struct));

const Conventions& ConventionsOf(const Memory* memory) {
  const std::optional<uint16_t> machine = memory != nullptr ? memory->ElfMachine() : std::nullopt;
  return machine.value_or(OwnArchitecture::kElfMachine) == EM_X86_64 ? kConventionsOf<X86>
                                                                     : kConventionsOf<Aarch64>;
}

std::optional<uint64_t> Registers::ByNumber(size_t number, const Conventions& conventions) const {
  if (number == conventions.frame_pointer) return frame_pointer;
  if (number != conventions.stack_pointer) return general.at(number);
  return stack_pointer != Address{} ? std::optional(Raw(stack_pointer)) : std::nullopt;
}

}  // namespace waitgraph
