// Waits for other processes: children, pipes, sockets and file locks.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include <csignal>

#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

constexpr pid_t kChild = 200;
constexpr pid_t kOutsider = 300;
constexpr int kFd = 3;

class BetweenProcesses : public FakeProcessTest {
 protected:
  BetweenProcesses() { process_.EndThread(kWorker); }

  std::string MainWaits(const CaptureOptions& options = {}) {
    return WaitsOf(Observe({kMain, kChild}, options), kMain);
  }

  void ReadFromChild() {
    process_.files[kFd] = {"pipe:[1]", Direction::kIn};
    child_.files[kFd] = {"pipe:[1]", Direction::kOut};
    process_.Read(kMain, kFd);
  }

  void ReadFromSocket() {
    process_.files[kFd] = {.name = "socket:[1]", .peer = SocketPeer{"socket:[2]"}};
    child_.files[kFd] = {.name = "socket:[2]", .peer = SocketPeer{"socket:[1]"}};
    process_.Read(kMain, kFd);
  }

  void Flock(int operation) {
    process_.files[kFd].name = "/index";
    process_.Sleep(kMain, {SYS_flock, {kFd, static_cast<uint64_t>(operation)}});
  }

  void LockRange(int command, int64_t start, int64_t size, short whence = SEEK_SET) {
    process_.files[kFd].name = "/index";
    const struct flock range {
      .l_type = F_WRLCK, .l_whence = whence, .l_start = start, .l_len = size
    };
    process_.Sleep(kMain,
                   {SYS_fcntl, {kFd, static_cast<uint64_t>(command), Raw(process_.New(range))}});
  }

  static FakeFile Locked(HeldFileLock lock, std::string path = "/index") {
    return {.name = std::move(path), .locks = {std::move(lock)}};
  }

  FakeProcess& child_ = machine_.Start(kChild, "child", kMain);
  FakeProcess& outsider_ = machine_.Start(kOutsider, "outsider");
};

TEST_F(BetweenProcesses, AWaitForAnyChildNeedsOnlyOne) {
  machine_.Start(201, "second", kMain);
  process_.WaitForChild(kMain);
  EXPECT_EQ(MainWaits(), "process-exit of process 200 or process 201");
  process_.WaitForChild(kMain, 201);
  EXPECT_EQ(MainWaits(), "process-exit of process 201");
}

TEST_F(BetweenProcesses, ManyWorkersOnOnePipeAndOneLockCostAFewReadsEach) {
  constexpr pid_t kWorkers = 200;
  process_.files[kFd] = {"pipe:[1]", Direction::kOut};
  process_.files[kFd + 1] = Locked({.identity = "1"});
  process_.facts.caught_signals = SignalBit(SIGCHLD);
  std::vector<pid_t> pids = {kMain};
  for (pid_t pid = 1000; pid < 1000 + kWorkers; ++pid) {
    FakeProcess& worker = machine_.Start(pid, "worker", kMain);
    worker.files[kFd] = {"pipe:[1]", Direction::kIn};
    worker.files[kFd + 1].name = "/index";
    if (pid % 2 == 0) {
      worker.Read(pid, kFd);
    } else {
      worker.Sleep(pid, {SYS_flock, {kFd + 1, LOCK_EX}});
    }
    pids.push_back(pid);
  }
  const auto look = Observe(pids);
  EXPECT_THAT(WaitsOf(look, 1000), testing::HasSubstr("pipe-data"));
  EXPECT_THAT(WaitsOf(look, 1001), testing::HasSubstr("file-lock"));
  EXPECT_LT(machine_.reads, 10U * kWorkers);
}

TEST_F(BetweenProcesses, AChildIsKnownByItsPidInTheParentsNamespace) {
  child_.facts.inner_pid = 2;
  process_.WaitForChild(kMain, 2);
  EXPECT_EQ(MainWaits(), "process-exit of process 200");
}

TEST_F(BetweenProcesses, AFullPipeAndAWaitForItsWriterAreADeadlock) {
  ReadFromChild();
  process_.WaitForChild(kMain);
  child_.Write(kChild, kFd);
  const Snapshot snapshot = Observe({kMain, kChild});
  EXPECT_EQ(WaitsOf(snapshot, kChild), "pipe-room of process 100");
  EXPECT_TRUE(HasProvenHang(snapshot));
  process_.AddThread(kWorker);  // It could read the pipe.
  EXPECT_FALSE(HasProvenHang(Observe({kMain, kChild})));
}

TEST_F(BetweenProcesses, APipeIsServedByItsOtherEndAlone) {
  ReadFromChild();
  outsider_.files[kFd] = {"pipe:[1]", Direction::kIn};
  outsider_.files[kFd + 1] = {"pipe:[2]", Direction::kOut};
  EXPECT_EQ(MainWaits(), "pipe-data of process 200");
}

TEST_F(BetweenProcesses, OnlyAThoroughLookFindsAnOutsider) {
  ReadFromChild();
  outsider_.files[kFd] = {"pipe:[1]"};
  EXPECT_EQ(MainWaits({.is_thorough = false}), "pipe-data of process 200");
  EXPECT_EQ(MainWaits(), "pipe-data of process 200 or process 300");
}

TEST_F(BetweenProcesses, APipeToItselfIsIdlenessOnlyWithASignalHandler) {
  process_.files = {{kFd, {"pipe:[1]", Direction::kIn}}, {kFd + 1, {"pipe:[1]", Direction::kOut}}};
  process_.Read(kMain, kFd);
  process_.Catch(SIGSEGV);
  EXPECT_EQ(MainWaits(), "pipe-data of process 100");
  process_.Catch(SIGTERM);
  EXPECT_EQ(MainWaits(), "");
}

TEST_F(BetweenProcesses, AnAlarmHandlerMakesAWaitInferred) {
  ReadFromChild();
  process_.Catch(SIGALRM);
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
}

TEST_F(BetweenProcesses, SoDoesAnyHandlerAtEitherEndThatCanRun) {
  ReadFromChild();
  process_.Catch(SIGCHLD);
  EXPECT_EQ(MainWaits(), "pipe-data of process 200");
  child_.Catch(SIGTERM);
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
  child_.threads[kChild].blocked_signals = SignalBit(SIGTERM);
  EXPECT_EQ(MainWaits(), "pipe-data of process 200");
  machine_.Start(201, "second", kMain);  // Its exit would send SIGCHLD.
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
}

TEST_F(BetweenProcesses, APipeFromOutsideMakesAWaitInferredIfAnyProcessIsHidden) {
  ReadFromChild();
  outsider_.is_denied = true;
  EXPECT_EQ(MainWaits(), "pipe-data of process 200");
  process_.files[kFd].is_from_outside = true;
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
  outsider_.is_denied = false;
  EXPECT_EQ(MainWaits(), "pipe-data of process 200");
  machine_.horizon.has_outer_namespace = true;
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
}

TEST_F(BetweenProcesses, FilesInFlightMakeAWaitInferredUnlessAStrangerSentThem) {
  ReadFromChild();
  outsider_.files[kFd] = {
      .name = "socket:[1]", .peer = SocketPeer{"socket:[2]"}, .has_queued_files = true};
  outsider_.files[kFd + 1].name = "socket:[2]";
  EXPECT_EQ(MainWaits(), "pipe-data of process 200");
  child_.files[kFd + 1].name = "socket:[2]";
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
}

TEST_F(BetweenProcesses, AChildThatCannotBeReadMakesAWaitInferred) {
  ReadFromChild();
  machine_.Start(201, "setuid", kMain).is_denied = true;
  EXPECT_EQ(MainWaits(), "pipe-data (inferred) of process 200");
}

TEST_F(BetweenProcesses, AStoppedThreadOrATerminalGivesNoWait) {
  ReadFromChild();
  process_.threads[kMain].state = RunState::kStopped;
  EXPECT_EQ(MainWaits(), "");
  process_.files[kFd].name = "/dev/pts/0";
  process_.Read(kMain, kFd);
  EXPECT_EQ(MainWaits(), "");
}

TEST_F(BetweenProcesses, ASocketIsAsPatientAsItsTimeout) {
  ReadFromSocket();
  EXPECT_EQ(MainWaits(), "socket-data of process 200");
  process_.files[kFd].has_timeout = true;
  EXPECT_EQ(MainWaits(), "socket-data (timed) of process 200");
  process_.files[kFd].has_timeout.reset();
  EXPECT_EQ(MainWaits(), "socket-data (inferred) of process 200");
}

TEST_F(BetweenProcesses, ASocketGivesNoWaitIfDataIsOnItsWayOrThePeerIsElsewhere) {
  ReadFromSocket();
  process_.files[kFd].peer = {"socket:[2]", /*has_unsent_data=*/true};
  EXPECT_EQ(MainWaits(), "");
  process_.Write(kMain, kFd);
  EXPECT_EQ(MainWaits(), "socket-room of process 200");
  process_.files[kFd].peer.reset();
  EXPECT_EQ(MainWaits(), "");
}

TEST_F(BetweenProcesses, AnInheritedFileLockIsOneLockWithSeveralHolders) {
  child_.files[kFd] = outsider_.files[kFd] = Locked({.identity = "one"});
  Flock(LOCK_EX);
  EXPECT_EQ(MainWaits(), "file-lock of process 200 or process 300");
}

TEST_F(BetweenProcesses, EachReadersFileLockIsInAWritersWayAndNoneInAReaders) {
  child_.files[kFd] = Locked({.is_shared = true, .identity = "one"});
  outsider_.files[kFd] = Locked({.is_shared = true, .identity = "two"});
  Flock(LOCK_EX);
  EXPECT_EQ(MainWaits(), "file-lock of process 200, file-lock of process 300");
  Flock(LOCK_SH);
  EXPECT_EQ(MainWaits(), "file-lock");
}

TEST_F(BetweenProcesses, ALockOnAnotherFileOrOfAnotherFamilyIsNotInTheWay) {
  child_.files[kFd] = Locked({.identity = "one"}, "/store");
  outsider_.files[kFd] = Locked({.family = FileLockFamily::kPosix, .identity = "two"});
  Flock(LOCK_EX);
  EXPECT_EQ(MainWaits(), "file-lock");
}

TEST_F(BetweenProcesses, RangesOfAFileConflictOnlyWhereTheyAreKnownToOverlap) {
  child_.files[kFd] = Locked({.family = FileLockFamily::kOpenFile, .first = 10, .last = 19});
  LockRange(F_SETLKW, 0, 11);
  EXPECT_EQ(MainWaits(), "file-lock of process 200");
  LockRange(F_SETLKW, 0, 10);
  EXPECT_EQ(MainWaits(), "file-lock");
  LockRange(F_SETLKW, 0, 11, SEEK_CUR);
  EXPECT_EQ(MainWaits(), "file-lock");
}

TEST_F(BetweenProcesses, AProcessIsInItsOwnWayOnlyThroughAnotherOpenFile) {
  process_.files[kFd + 1] = Locked({.family = FileLockFamily::kPosix});
  LockRange(F_SETLKW, 0, 0);
  EXPECT_EQ(MainWaits(), "file-lock");
  process_.files[kFd + 1] = Locked({.family = FileLockFamily::kOpenFile});
  LockRange(F_OFD_SETLKW, 0, 0);
  EXPECT_EQ(MainWaits(), "file-lock of process 100");
}

}  // namespace
}  // namespace waitgraph::test
