#include "interpose/core/jumps.h"

#include <csetjmp>
#include <new>

#include "interpose/core/holds.h"
#include "interpose/core/waits.h"
#include "interpose/platform/libc.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

using Jumps = WithLedger;

bool CanRecord() { return static_cast<bool>(Recording()); }

// As an exception from a signal handler leaves it: never destroyed, in a frame that is gone.
WG_NOINLINE void AbandonRecording() {
  alignas(Recording) char deep[1024];
  new (deep) Recording;
}

TEST_F(Jumps, TargetIsReadFromTheBuffer) {
  jmp_buf buffer;
  _setjmp(buffer);
  EXPECT_EQ(libc::JumpTarget(buffer), StackPointer());
}

TEST_F(Jumps, AnAbandonedRecordingIsClosedByTheNext) {
  Take(LockAt(0x10));
  AbandonRecording();
  ASSERT_TRUE(CanRecord());
  EXPECT_EQ(Held(), Addresses{0x10});
  EXPECT_NE(LedgerRoot().gaps, 0U);
}

TEST_F(Jumps, OneInsideAHandlerLeavesTheRecordingOpen) {
  const Recording recording;
  RecordJump(AsWord(&recording) - 512, AsWord(&recording) - 256);
  EXPECT_FALSE(CanRecord());
  EXPECT_EQ(LedgerRoot().gaps, 0U);
}

TEST_F(Jumps, EndOnlyTheWaitsThatTheyLeave) {
  const uint64_t sp = StackPointer();
  BeginWait({.object = LockAt(0x10)}, CallerAt(0x100, sp));
  BeginWait({.object = LockAt(0x20)}, CallerAt(0x100, sp - 512));
  RecordJump(sp - 1024, sp - 256);
  EXPECT_EQ(slot().wait_depth, 1U);
  RecordJump(sp - 1024, sp);
  EXPECT_EQ(slot().wait_depth, 0U);
}

TEST_F(Jumps, AHoldThatWasNeverFilledHidesNoLaterOne) {
  Take(LockAt(0x10));
  ++thread_state.top;
  RecordJump(StackPointer() - 256, StackPointer());
  Take(LockAt(0x20));
  EXPECT_EQ(Held(), (Addresses{0x10, 0x20}));
}

using HandOvers = WithLedger;

// The other thread has claimed and written its cell, and has not counted it yet.
TEST_F(HandOvers, TwoFirstOnesTakeACellEach) {
  const Recording recording;
  NoteHandedOver(recording, LockAt(0x10));
  LedgerRoot().handed_over_count = 0;
  NoteHandedOver(recording, LockAt(0x20));
  EXPECT_EQ(LedgerRoot().handed_over[0].address, 0x10U);
  EXPECT_EQ(LedgerRoot().handed_over[1].address, 0x20U);
}

}  // namespace
}  // namespace waitgraph::shim
