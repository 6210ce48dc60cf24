// When a held thread goes on, by a clock that the test moves.
#include <gtest/gtest.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "libwaitgraph/monitor/steering/director.h"
#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {
namespace {

using std::chrono::milliseconds;

class Seats : public testing::Test {
 protected:
  static constexpr pid_t kMain = 10;

  void Follow(const Recipe& recipe, SharedStage::Purpose purpose = SharedStage::Purpose::kSearch) {
    stage_ = *SharedStage::Create(recipe, purpose);
    keeper_.emplace(*stage_, machine_);
  }

  void Sit(size_t hold) {
    const pid_t tid = kMain + 1 + static_cast<pid_t>(hold);
    process_.AddThread(tid);
    stage::Hold& seat = stage_->data().holds[hold];
    seat.pid = seat.family = kMain;
    seat.tid = tid;
    seat.seat = stage::kTaken;
  }

  Address Time(milliseconds length) {
    return process_.New(timespec{length.count() / 1000, length.count() % 1000 * 1'000'000});
  }
  void MainSleepsFor(milliseconds length) {
    process_.Sleep(kMain, {SYS_nanosleep, {Raw(Time(length))}});
  }
  void MainWaitsFor(milliseconds length) {
    process_.Sleep(kMain, {SYS_futex, {0, FUTEX_WAIT, 0, Raw(Time(length))}});
  }

  // In milliseconds, or -1 if it has not ended in a minute.
  int LengthOf(size_t hold) {
    for (int elapsed = 0; elapsed < 60'000; ++elapsed) {
      keeper_->TakeTurn();
      if (stage_->data().holds[hold].seat == stage::kReleased) return elapsed;
      machine_.Advance(milliseconds(1));
    }
    return -1;
  }

  FakeMachine machine_;
  FakeProcess& process_ = machine_.Start(kMain, "program");
  std::shared_ptr<SharedStage> stage_;
  std::optional<SeatKeeper> keeper_;
};

TEST_F(Seats, AreLeftOneAtATimeOnceNothingElseCanMove) {
  Follow({{{.limit_ms = 100}, {.limit_ms = 100}}});
  Sit(0);
  Sit(1);
  process_.Read(kMain, 0);
  EXPECT_EQ(LengthOf(0), 1);
  EXPECT_EQ(stage_->data().holds[1].seat, stage::kTaken);
  EXPECT_EQ(stage_->tally().holds[0].at_standstill, 1U);
}

TEST_F(Seats, OutlastAShortSleepButDoNotWaitForALongOne) {
  Follow({{{.limit_ms = 100}, {.limit_ms = 100}}});
  Sit(0);
  MainSleepsFor(milliseconds(50));
  EXPECT_EQ(LengthOf(0), 100);
  process_.EndThread(kMain + 1);
  Sit(1);
  MainSleepsFor(milliseconds(1000));
  EXPECT_EQ(LengthOf(1), 1);
}

TEST_F(Seats, DoNotCountTheTimeInWhichOthersLackAProcessor) {
  Follow({{{.limit_ms = 100}}});
  Sit(0);
  EXPECT_EQ(LengthOf(0), 3000);
}

TEST_F(Seats, AreLeftBeforeADeadlineUnlessThatIsATick) {
  for (const Tickers tickers : {Tickers::kWorkers, Tickers::kAll}) {
    Follow({.holds = {{.limit_ms = 100}}, .tickers = tickers});
    Sit(0);
    MainWaitsFor(milliseconds(30));
    process_.AddThread(kMain + 5);
    process_.Sleep(kMain + 5, {SYS_nanosleep, {Raw(Time(milliseconds(1)))}});
    EXPECT_EQ(LengthOf(0), tickers == Tickers::kAll ? 100 : 14);
  }
}

TEST_F(Seats, AreLeftWhenThePartnersHaveCome) {
  Follow({{{.partners = 2, .limit_ms = 100}, {.limit_ms = 100}}});
  Sit(0);
  Sit(1);
  EXPECT_EQ(LengthOf(0), 0);
  EXPECT_EQ(stage_->data().holds[1].seat, stage::kTaken);
}

TEST_F(Seats, WaitLongerInAReplayForTheThreadThatTheyName) {
  Follow({{{.awaited = HoldPoint(), .limit_ms = 100}}}, SharedStage::Purpose::kReplay);
  Sit(0);
  MainSleepsFor(milliseconds(5));
  EXPECT_EQ(LengthOf(0), 3000);
}

TEST_F(Seats, AreKeptWhileADebuggerHasStoppedTheProgram) {
  Follow({{{.limit_ms = 100}}});
  Sit(0);
  process_.threads[kMain].state = RunState::kStopped;
  EXPECT_EQ(LengthOf(0), -1);
}

}  // namespace
}  // namespace waitgraph::test
