// The ledger's reader, on samples of each version. A sample is the used part of the only chunk of a
// process that has deadlocked, in the scenario call_needs_the_held_lock or every_record.
#include "libwaitgraph/ledger/ledger.h"

#include <random>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/incidents/history.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/report/wording.h"
#include "tests/support/harness.h"
#include "tests/support/ledger_sample.h"

namespace waitgraph::test {
namespace {

class LedgerSample : public testing::TestWithParam<uint32_t> {
 protected:
  static std::vector<std::byte> Bytes(const std::string& variant = "") {
    const std::string file = Contents(SOURCE_DIR "/tests/samples/ledger-v" +
                                      std::to_string(GetParam()) + variant + ".bin");
    const auto bytes = std::as_bytes(std::span(file));
    return {bytes.begin(), bytes.end()};
  }

  static Report ReportOf(const std::vector<std::byte>& bytes) {
    Report report = AnalyzeDump(CaptureFrom(bytes).value().snapshot);
    Conclude(report);
    return report;
  }

  // A report leaves out the warnings that its deadlock already shows.
  static Words IncidentsOf(const Snapshot& snapshot) {
    Report report{snapshot, FindInIncidents(snapshot)};
    AddWording(report);
    return Summaries(report);
  }

  static Words Summaries(const Report& report) {
    Words summaries;
    for (const Finding& finding : report.findings) summaries.push_back(finding.summary);
    return summaries;
  }

  // Whatever was overwritten, the report must hold together: it can be saved and opened, and each
  // finding is printed and has its evidence.
  static void ExpectWhole(const Report& report) {
    const absl::StatusOr<Report> saved = ParseJsonReport(RenderJson(report));
    ASSERT_TRUE(saved.ok()) << saved.status();
    EXPECT_EQ(saved->findings.size(), report.findings.size());
    const std::string text = RenderText(report, {});
    EXPECT_EQ(text.find("no findings") != std::string::npos, report.findings.empty()) << text;
    for (const Finding& finding : report.findings) {
      EXPECT_THAT(text, HasSubstr(finding.fingerprint));
      EXPECT_EQ(finding.fingerprint.size(), 16U);
      EXPECT_THAT(finding.facts, Not(IsEmpty())) << finding.summary;
      // That rule rests on an incident, and the other deadlocks on waits.
      if (finding.kind != FindingKind::kDeadlock || finding.rule == Rule::kSelfDispatch) continue;
      for (const ActorId culprit : finding.culprits) {
        EXPECT_THAT(report.snapshot.actors[culprit].waits, Not(IsEmpty())) << text;
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Version, LedgerSample, testing::Range(1U, ledger::kVersion + 1),
                         testing::PrintToStringParamName());

TEST_P(LedgerSample, OpensWhole) {
  const Capture capture = CaptureFrom(Bytes()).value();
  const Ledger& ledger = *capture.targets.front()->ledger;
  EXPECT_EQ(ledger.header().version, GetParam());
  EXPECT_EQ(ledger.Modules().back().module.path, "/opt/waitgraph-sample/program");
  EXPECT_EQ(ledger.SavedSites().size(), 4U);
  const Report report = ReportOf(Bytes());
  EXPECT_EQ(report.findings.at(0).kind, FindingKind::kDeadlock);
  EXPECT_EQ(report.findings.at(0).culprits.size(), 2U);
  EXPECT_THAT(IncidentsOf(capture.snapshot).at(0), HasSubstr("over a call to executor disk"));
}

TEST_P(LedgerSample, OpensWithItsAnnotations) {
  EXPECT_THAT(Summaries(ReportOf(Bytes("-annotated"))).at(0),
              HasSubstr("deadlock of a task with itself"));
  const Snapshot snapshot = CaptureFrom(Bytes("-annotated")).value().snapshot;
  const Words incidents = IncidentsOf(snapshot);
  EXPECT_THAT(incidents.at(0), HasSubstr("object \"service\" accepted work"));
  EXPECT_THAT(incidents.at(1), HasSubstr("order:42 over a call to service inventory"));
  EXPECT_EQ(snapshot.incidents.back().traces.size(), 1U);
  EXPECT_EQ(snapshot.objects.rows.back().steps.at(0).name, "flush");
}

TEST_P(LedgerSample, OverwrittenWordsGiveAWholeReportAllTheSame) {
  for (const std::vector<std::byte>& sample : {Bytes(), Bytes("-annotated")}) {
    std::vector<size_t> used_words;
    for (size_t at = ledger::kRootOffset; at + 8 <= sample.size(); at += 8) {
      if (std::any_of(&sample[at], &sample[at + 7],
                      [](std::byte each) { return each != std::byte{}; }))
        used_words.push_back(at);
    }
    const std::string deadlock = Summaries(ReportOf(sample)).at(0);
    int still_named = 0;
    for (unsigned seed = 0; seed < 300; ++seed) {
      SCOPED_TRACE(seed);
      std::mt19937 random(seed);
      std::vector<std::byte> damaged = sample;
      // Other words of the ledger make the worst garbage, since many are valid pointers.
      for (int i = 0; i < 100; ++i) {
        const size_t to = used_words[random() % used_words.size()];
        std::copy_n(&sample[used_words[random() % used_words.size()]], 8, &damaged[to]);
      }
      const Report report = ReportOf(damaged);
      ExpectWhole(report);
      still_named += std::ranges::count(Summaries(report), deadlock) > 0 ? 1 : 0;
    }
    // A fifth of these seeds spare its own words. A reader that gave up at any damage would fail.
    EXPECT_GT(still_named, 30);
  }
}

}  // namespace
}  // namespace waitgraph::test
