#include "interpose/platform/filter_program.h"

#include <gtest/gtest.h>
#include <linux/seccomp.h>

#include <cstddef>

namespace waitgraph::shim {
namespace {

constexpr sock_filter kLoadNumber = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr));
constexpr sock_filter kLoadFirst = BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args));
constexpr sock_filter kAllowCall = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
constexpr sock_filter kKillCaller = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);

TEST(FilterProgram, FollowsTheNumberAndKnownArguments) {
  const sock_filter filter[] = {kLoadNumber,
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 7, 0, 4),
                                kLoadFirst,
                                BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xf),
                                BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 2, 0, 1),
                                kKillCaller,
                                kAllowCall};
  EXPECT_TRUE(AlwaysAllows(filter, {8}));
  EXPECT_TRUE(AlwaysAllows(filter, {7, 0x12}));
  EXPECT_FALSE(AlwaysAllows(filter, {7, 0x13}));
  EXPECT_FALSE(AlwaysAllows(filter, {7}));
}

TEST(FilterProgram, NeedsBothSidesOfAnUnknownJumpToAllow) {
  const sock_filter load_address =
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, instruction_pointer));
  const sock_filter jump = BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 1, 0, 1);
  const auto allows = [&](sock_filter taken, sock_filter not_taken) {
    const sock_filter filter[] = {load_address, jump, taken, not_taken};
    return AlwaysAllows(filter, {7, 0, 0, 0, 0});
  };
  EXPECT_TRUE(allows(kAllowCall, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_LOG)));
  EXPECT_FALSE(allows(kAllowCall, kKillCaller));
  EXPECT_FALSE(allows(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO), kAllowCall));
  EXPECT_FALSE(allows(kAllowCall, BPF_STMT(BPF_RET | BPF_A, 0)));
}

}  // namespace
}  // namespace waitgraph::shim
