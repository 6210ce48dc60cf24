// Each architecture's registers and code, on any host.
#include "libwaitgraph/platform/architecture.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <numeric>

namespace waitgraph {
namespace {

TEST(Architectures, NumberTheStackAndFramePointersAsDwarfDoes) {
  const auto x86 = X86::KernelRegisters{.rbp = 1, .rsp = 2}.ByDwarfNumber();
  EXPECT_EQ(x86[X86::kFramePointer], 1);
  EXPECT_EQ(x86[X86::kStackPointer], 2);
  // The kernel's x0 to x30, sp, pc and pstate.
  std::array<uint64_t, 34> words{};
  std::iota(words.begin(), words.end(), 0);
  const auto arm = std::bit_cast<Aarch64::KernelRegisters>(words);
  EXPECT_EQ(arm.ByDwarfNumber()[Aarch64::kStackPointer], 31);
  EXPECT_EQ(arm.Pc(), Address{32});
}

TEST(X86Registers, ShowACallOnlyIfTheDumpInterruptedIt) {
  const auto call_with = [](int64_t result, int64_t number = 202) {
    return X86::KernelRegisters{.r10 = 4,
                                .r9 = 6,
                                .r8 = 5,
                                .rax = static_cast<uint64_t>(result),
                                .rdx = 3,
                                .rsi = 2,
                                .rdi = 1,
                                .orig_rax = static_cast<uint64_t>(number)}
        .InterruptedCall();
  };
  EXPECT_EQ(call_with(-512), (SystemCall{202, {1, 2, 3, 4, 5, 6}}));
  EXPECT_TRUE(call_with(-516) && call_with(-EINTR));
  EXPECT_FALSE(call_with(0) || call_with(-EAGAIN) || call_with(-512, -1));
}

TEST(X86Code, HasDirectCallsForwardsAndBackwards) {
  const std::array<uint8_t, 11> code = {0xe8, 0x0b, 0, 0, 0, 0x90, 0xe8, 0xe5, 0xff, 0xff, 0xff};
  EXPECT_THAT(X86::FindCalls(code, Address{0x100}, Address{0x110}),
              testing::ElementsAre(Address{0x104}));
  EXPECT_THAT(X86::FindCalls(code, Address{0x100}, Address{0xf0}),
              testing::ElementsAre(Address{0x10a}));
}

}  // namespace
}  // namespace waitgraph
