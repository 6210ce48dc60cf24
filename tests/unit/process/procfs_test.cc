// The formats of /proc.
#include "libwaitgraph/process/procfs.h"

#include <gtest/gtest.h>

namespace waitgraph {
namespace {

TEST(Procfs, StatusGivesAThreadsNameStateAndInnermostId) {
  const ThreadFacts thread =
      ParseThreadStatus(4121,
                        "Name:\tState:\\nR \\\\\nState:\tt (tracing stop)\nNSpid:\t4121\t17\t2\n"
                        "nonvoluntary_ctxt_switches:\t9\nvoluntary_ctxt_switches:\t31\n");
  EXPECT_EQ(thread.name, "State:\nR \\");
  EXPECT_EQ(thread.state, RunState::kStopped);
  EXPECT_EQ(thread.inner_tid, 2);
  EXPECT_EQ(thread.sleeps, 31);
}

TEST(Procfs, SyscallGivesTheCallAndTwoRegisters) {
  ThreadFacts thread;
  ParseSystemCall("202 0x10 0x80 0x2 0x0 0x0 0x6 0x7ffc00 0x401000\n", thread);
  EXPECT_EQ(thread.call, (SystemCall{202, {0x10, 0x80, 2, 0, 0, 6}}));
  EXPECT_EQ(thread.registers.value_or(Registers{}).sp(), Address{0x7ffc00});
  EXPECT_EQ(thread.registers.value_or(Registers{}).pc, Address{0x401000});
}

#ifdef __x86_64__
TEST(Procfs, APollWithNoTimeoutIsStillOneAfterAStop) {
  ThreadFacts thread;
  ParseSystemCall("219 0x7ffd00 0x1 0xffffffff 0x0 0x0 0x0 0x7ffc00 0x401000\n", thread);
  EXPECT_EQ(thread.call, (SystemCall{7, {0x7ffd00, 1, 0xffffffff}}));
  ParseSystemCall("219 0x7ffd00 0x89 0xffffffff 0x7ffe00 0x0 0x0 0x7ffc00 0x401000\n", thread);
  EXPECT_EQ(thread.call, (SystemCall{219, {0x7ffd00, 0x89, 0xffffffff, 0x7ffe00}}));
}
#endif

TEST(Procfs, SyscallMayShowAThreadOutsideACallOrAwakeAgain) {
  ThreadFacts faulting;
  ParseSystemCall("-1 0x7ffc00 0x401000\n", faulting);
  EXPECT_TRUE(faulting.registers && !faulting.call);
  ThreadFacts woken{.state = RunState::kSleeping};
  ParseSystemCall("running\n", woken);
  EXPECT_EQ(woken.state, RunState::kRunning);
}

TEST(Procfs, MapsKeepSpacesInAPathAndSkipOtherLines) {
  const std::vector<Mapping> mappings = ParseMappings(
      "1000-3000 r-xs 00002000 fe:01 1835    /opt/my app (deleted)\nnoise\n"
      "4000-5000 rw-p 00000000 00:00 0\n");
  ASSERT_EQ(mappings.size(), 2);
  EXPECT_EQ(WithoutDeletedMark(mappings[0].path), "/opt/my app");
  EXPECT_EQ(mappings[0].end, Address{0x3000});
  EXPECT_EQ(mappings[0].offset, 0x2000);
  EXPECT_EQ(mappings[0].inode, 1835);
  EXPECT_TRUE(mappings[0].is_shared && mappings[0].is_executable);
  EXPECT_FALSE(mappings[1].is_shared || mappings[1].is_executable);
}

TEST(Procfs, FdinfoGivesAdvisoryLocks) {
  const std::vector<HeldFileLock> locks = ParseFileLocks(
      "flags:\t02\nlock:\t1: FLOCK  ADVISORY  WRITE 41 fe:01:18 0 EOF\n"
      "lock:\t2: OFDLCK ADVISORY  READ -1 fe:01:18 10 19\n"
      "lock:\t3: LEASE  ACTIVE    READ 41 fe:01:18 0 EOF\n");
  ASSERT_EQ(locks.size(), 2);
  EXPECT_EQ(std::tuple(locks[0].family, locks[0].is_shared, locks[0].last),
            std::tuple(FileLockFamily::kFlock, false, INT64_MAX));
  EXPECT_EQ(std::tuple(locks[1].family, locks[1].is_shared, locks[1].first, locks[1].last),
            std::tuple(FileLockFamily::kOpenFile, true, 10, 19));
}

TEST(Procfs, TimersSendTheirSignalsUnlessTheyNotifyNobody) {
  EXPECT_EQ(ParseTimerSignals("ID: 1\nsignal: 34/00007f\nnotify: signal/pid.41\nClockID: 1\n"
                              "ID: 0\nsignal: 14/000000\nnotify: none/pid.41\nClockID: 1\n"),
            SignalBit(34));
}

}  // namespace
}  // namespace waitgraph
