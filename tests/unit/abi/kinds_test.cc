// Codes and saved names are released. A row may be added, but none of these may change.
#include "interpose/abi/kinds.h"

#include <gmock/gmock.h>

#include <map>
#include <set>
#include <string>

#include "interpose/abi/incident_kinds.h"
#include "interpose/abi/ledger.h"

namespace waitgraph::test {
namespace {

std::string_view SavedNameOfCode(int code) {
  const ResourceKind kind = WithoutAlias(static_cast<ResourceKind>(code));
  const auto* row = std::ranges::find(kResourceKinds, kind, &ResourceKindRow::value);
  return row != kResourceKinds.end() ? row->name : "";
}

TEST(Kinds, CodesOfLedger1KeepTheirMeaning) {
  const std::map<int, std::string_view> released = {{1, "mutex"},
                                                    {2, "rwlock"},
                                                    {3, "spinlock"},
                                                    {4, "once"},
                                                    {5, "static-guard"},
                                                    {6, "custom-lock"},
                                                    {7, "glib-mutex"},
                                                    {8, "qt-mutex"},
                                                    {9, "qt-rwlock"},
                                                    {10, "absl-mutex"},
                                                    {11, "openmp-lock"},
                                                    {12, "dispatch-queue"},
                                                    {32, "condvar"},
                                                    {33, "semaphore"},
                                                    {34, "barrier"},
                                                    {35, "futex"},
                                                    {36, "condvar-waiters"},
                                                    {64, "thread-exit"},
                                                    {65, "executor"},
                                                    {66, "executor"},
                                                    {67, "executor"},
                                                    {80, "drain"},
                                                    {81, "step"},
                                                    {96, "task"},
                                                    {97, "async-lock"},
                                                    {98, "named-lock"},
                                                    {99, "remote-call"},
                                                    {100, "session-reply"}};
  for (const auto& [code, name] : released) {
    EXPECT_EQ(SavedNameOfCode(code), name);
    EXPECT_TRUE(IsRecorded(static_cast<ResourceKind>(code))) << name;
    EXPECT_EQ(HasOwner(static_cast<ResourceKind>(code)), code <= 12) << name;
  }
}

TEST(Kinds, IncidentCodesOfLedger1KeepTheirMeaning) {
  uint32_t code = 0;
  for (const std::string_view name : {"self-join",
                                      "sync-call",
                                      "join-under-lock",
                                      "unexpected-locks",
                                      "wrong-executor",
                                      "misuse",
                                      "self-dispatch",
                                      "post-to-stopped",
                                      "work-after-close",
                                      "not-joined",
                                      "tasks-in-flight",
                                      "stale-task",
                                      "self-detached",
                                      "destroyed-on-worker",
                                      "lender-destroyed",
                                      "unloaded-with-object",
                                      "unloaded-with-callback",
                                      "step-too-early",
                                      "step-reentered",
                                      "step-completed-twice",
                                      "step-cycle",
                                      "suspended-under-lock",
                                      "remote-call",
                                      "named-acquire",
                                      "named-release",
                                      "past-lease",
                                      "call-outlasts-lease",
                                      "past-deadline"}) {
    const IncidentKindRow* row = RowOf(static_cast<IncidentKind>(++code));
    ASSERT_NE(row, nullptr) << name;
    EXPECT_EQ(row->name, name);
  }
}

TEST(Kinds, NoTwoRowsShareANameOrACode) {
  std::set<std::string_view> names;
  for (const ResourceKindRow& row : kResourceKinds)
    EXPECT_TRUE(names.insert(row.name).second) << row.name;
  names.clear();
  for (const IncidentKindRow& row : kIncidentKinds) {
    EXPECT_TRUE(names.insert(row.name).second) << row.name;
    EXPECT_EQ(RowOf(row.value), &row) << row.name;
  }
}

TEST(Kinds, TraitsAgreeWithTheRowsForEveryByte) {
  for (int code = 0; code <= UINT8_MAX; ++code) {
    const auto kind = static_cast<ResourceKind>(code);
    EXPECT_EQ(IsLock(kind), (TraitsOf(kind) & kind_traits::kLock) != 0) << code;
    EXPECT_EQ(IsClaimed(kind), (TraitsOf(kind) & kind_traits::kClaimed) != 0) << code;
    EXPECT_TRUE(TraitsOf(kind) == 0 || !SavedNameOfCode(code).empty()) << code;
  }
}

TEST(Kinds, EachSurvivesTheLog) {
  for (const ResourceKindRow& row : kResourceKinds) {
    const ledger::LogEntry entry =
        ledger::LockEntry(ledger::LogType::kAcquires, {.address = 0x1000, .kind = row.value}, 0, 1);
    EXPECT_EQ(static_cast<ResourceKind>(entry.kind), row.value) << row.name;
  }
}

TEST(Kinds, SiteThatDoesNotFitTheLogIsUnknownRatherThanAnother) {
  const auto logged = [](uint32_t site) -> uint32_t {
    return ledger::LockEntry(ledger::LogType::kHolds, {}, 0, site).site;
  };
  EXPECT_EQ(logged(ledger::kMaxLogSite), ledger::kMaxLogSite);
  EXPECT_EQ(logged(7 | ledger::kRepeatedSite), 7U);
  EXPECT_EQ(logged(ledger::kMaxLogSite + 8), 0U);
}

}  // namespace
}  // namespace waitgraph::test
