// What a system call says about its thread.
#include "libwaitgraph/process/system_calls.h"

#include <gtest/gtest.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {
namespace {

TEST(SystemCalls, MayTimeOutUnlessKnownNotTo) {
  EXPECT_FALSE(MayTimeOut({SYS_read}));
  EXPECT_FALSE(MayTimeOut({SYS_epoll_pwait, {0, 0, 0, 0xffff'ffff}}));
  EXPECT_TRUE(MayTimeOut({SYS_epoll_pwait, {0, 0, 0, 500}}));
  EXPECT_TRUE(MayTimeOut({SYS_ppoll, {0, 0, 0x7000}}));
  EXPECT_TRUE(MayTimeOut({9999}));
}

TEST(SystemCalls, AWakeIsNoFutexWait) {
  EXPECT_TRUE(AsFutexWait({SYS_futex, {8, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME}}));
  EXPECT_FALSE(AsFutexWait({SYS_futex, {8, FUTEX_WAKE_PRIVATE}}));
  EXPECT_FALSE(AsFutexWait({SYS_read, {8, FUTEX_WAIT}}));
}

TEST(SystemCalls, APollIsATransferOnlyForOneDescriptorOneWayAndForever) {
  FakeProcess process(100, "bank");
  const auto fd_of = [&](short events, uint64_t count, uint64_t timeout) {
    const SystemCall call{SYS_ppoll, {Raw(process.New(pollfd{5, events})), count, timeout}};
    return AsTransfer(call, *process.memory).value_or(Transfer{}).fd;
  };
  EXPECT_EQ(fd_of(POLLIN, 1, 0), 5);
  EXPECT_EQ(fd_of(POLLIN | POLLOUT, 1, 0), -1);
  EXPECT_EQ(fd_of(POLLIN, 2, 0), -1);
  EXPECT_EQ(fd_of(POLLIN, 1, 0x7000), -1);
}

TEST(SystemCalls, AWaitForAGroupIsOneForAnyChild) {
  const auto child_of = [](const SystemCall& call) {
    return AsChildWait(call).value_or(ChildWait{-1}).child;
  };
  EXPECT_EQ(child_of({SYS_waitid, {P_PID, 7}}), 7);
  EXPECT_EQ(child_of({SYS_waitid, {P_PGID, 7}}), std::nullopt);
  EXPECT_EQ(child_of({SYS_wait4, {static_cast<uint64_t>(-7)}}), std::nullopt);
}

TEST(SystemCalls, SurviveAStopOnlyIfTheyCannotReturnEarly) {
  FakeMachine machine;
  FakeProcess& process = machine.Start(100, "bank");
  process.files = {{3, {"pipe:[1]"}},
                   {4, {"socket:[2]"}},
                   {5, {.name = "socket:[3]", .has_timeout = true}},
                   {6, {.name = "socket:[4]", .has_timeout = std::nullopt}},
                   {7, {"/dev/pts/0"}}};
  const auto survives = [&](const SystemCall& call) {
    return SurvivesStop(call, 100, *process.memory, *machine.OpenDescriptors());
  };
  EXPECT_TRUE(survives({SYS_futex}));
  EXPECT_TRUE(survives({SYS_read, {3}}));
  EXPECT_TRUE(survives({SYS_recvfrom, {4}}));
  EXPECT_FALSE(survives({SYS_epoll_pwait}));
  EXPECT_FALSE(survives({SYS_write, {3}}));
  EXPECT_FALSE(survives({SYS_recvfrom, {4, 0, 0, MSG_WAITALL}}));
  for (const uint64_t fd : {5U, 6U, 7U}) EXPECT_FALSE(survives({SYS_read, {fd}})) << fd;
}

}  // namespace
}  // namespace waitgraph::test
