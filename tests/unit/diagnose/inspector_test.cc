#include "libwaitgraph/diagnose/inspector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class InspectorTest : public testing::Test {
 protected:
  // Far from the pid of this test, which is never followed.
  static constexpr pid_t kParent = 4'000'100;
  static constexpr pid_t kChild = 4'000'200;

  InspectorTest() {
    parent_.files[3] = {"pipe:[1]", Direction::kIn};
    child_.files[3] = {"pipe:[1]", Direction::kOut};
    child_.Write(kChild, 3);
    parent_.WaitForChild(kParent);
  }

  FakeMachine machine_;
  FakeProcess& parent_ = machine_.Start(kParent, "make");
  FakeProcess& child_ = machine_.Start(kChild, "cc", kParent);
  Inspector inspector_{machine_, {kParent}, {}};
};

TEST_F(InspectorTest, FollowsAWaitIntoAProcessThatWasNotNamed) {
  EXPECT_THAT(inspector_.Dump({}).value().findings,
              ElementsAre(Field(&Finding::kind, FindingKind::kDeadlock)));
}

TEST_F(InspectorTest, NotesAFollowedProcessThatItMayNotRead) {
  child_.is_denied = true;
  EXPECT_THAT(inspector_.Dump({}).value().snapshot.blind_spots,
              testing::Contains(BlindSpot{.kind = BlindSpotKind::kAccessDenied, .pid = kChild}));
}

TEST_F(InspectorTest, FailsOnceANamedProcessHasExited) {
  ASSERT_TRUE(inspector_.Dump({}).ok());
  machine_.Exit(kParent);
  EXPECT_THAT(std::string(inspector_.Dump({}).status().message()),
              HasSubstr("exited while it was being read"));
}

}  // namespace
}  // namespace waitgraph::test
