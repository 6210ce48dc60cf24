#include "libwaitgraph/diagnose/running_report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libwaitgraph/capture/sampler.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "tests/unit/process/fake_machine.h"

namespace waitgraph::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The report on a process whose thread waits for its own mutex.
Report ReportOfRelock(pid_t pid, const std::string& function) {
  FakeMachine machine;
  FakeProcess& process = machine.Start(pid, "bank");
  process.WaitForMutex(pid, process.NewMutex(pid, "ledger_mu"), function);
  Sampler sampler(machine);
  EXPECT_TRUE(sampler.Look(pid).ok());
  const Pipeline pipeline({}, [](pid_t of) { return "test of " + std::to_string(of); });
  return pipeline.Timeout({sampler.Look(pid).value()}, nullptr, {}, {}).report;
}

TEST(Pipeline, GivesAFindingItsWordsFingerprintAndTest) {
  const Finding finding = ReportOfRelock(100, "Deposit").findings.at(0);
  EXPECT_THAT(finding.summary, HasSubstr("deadlock"));
  EXPECT_EQ(finding.fingerprint.size(), 16U);
  EXPECT_THAT(finding.tests, ElementsAre("test of 100"));
}

TEST(RunningReport, CountsARepeatAndKeepsOneSnapshotOfIt) {
  const Triage triage;
  RunningReport report(triage);
  for (const pid_t pid : {100, 200}) {
    report.Propose("hang", ReportOfRelock(pid, "Deposit"));
    report.Keep("hang");
  }
  EXPECT_EQ(report.Merged().findings.at(0).count, 2U);
  EXPECT_THAT(report.Merged().findings[0].tests, ElementsAre("test of 100", "test of 200"));
  EXPECT_EQ(report.Merged().snapshot.processes.size(), 1U);
}

TEST(RunningReport, CountsRepeatsOfSeveralBugsWhetherOrNotItWasReadInBetween) {
  const Triage triage;
  RunningReport report(triage);
  for (const pid_t pid : {100, 200, 300}) {
    for (const char* function : {"Deposit", "Audit"}) {
      report.Propose("hang", ReportOfRelock(pid, function));
      report.Keep("hang");
    }
    if (pid == 200) report.Merged();
  }
  const auto is_thrice = testing::Field(&Finding::count, 3U);
  EXPECT_THAT(report.Merged().findings, ElementsAre(is_thrice, is_thrice));
  EXPECT_EQ(report.Merged().snapshot.processes.size(), 2U);
}

TEST(RunningReport, ShowsEveryChangeAndTakesBackOnlyProposals) {
  const Triage triage;
  RunningReport report(triage);
  EXPECT_THAT(report.Merged().findings, IsEmpty());
  report.Propose("first", ReportOfRelock(100, "Deposit"));
  report.Keep("first");
  report.Propose("second", ReportOfRelock(200, "Audit"));
  EXPECT_EQ(report.Merged().findings.size(), 2U);
  EXPECT_FALSE(report.Withdraw("first"));
  EXPECT_TRUE(report.Withdraw("second"));
  EXPECT_EQ(report.Merged().findings.size(), 1U);
  report.Note({BlindSpotKind::kNoHosts});
  EXPECT_THAT(report.Merged().snapshot.blind_spots,
              testing::Contains(BlindSpot{BlindSpotKind::kNoHosts}));
}

}  // namespace
}  // namespace waitgraph::test
