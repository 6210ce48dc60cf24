// The ledger's reader, on samples of each version. A sample is the used part of the only chunk of a
// process that has deadlocked, in the scenario call_needs_the_held_lock or every_record.
#include "libwaitgraph/ledger/ledger.h"

#include <random>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/incidents/history.h"
#include "libwaitgraph/report/text.h"
#include "tests/support/harness.h"
#include "tests/support/ledger_sample.h"

namespace waitgraph::test {
namespace {

std::vector<std::byte> LedgerSample(const std::string& name = "ledger-v1.bin") {
  const std::string file = Contents(SOURCE_DIR "/tests/samples/" + name);
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

TEST(Ledger, Version1OpensWhole) {
  const Capture capture = CaptureFrom(LedgerSample()).value();
  const Ledger& ledger = *capture.targets.front()->ledger;
  EXPECT_EQ(ledger.Modules().back().module.path, "/opt/waitgraph-sample/program");
  EXPECT_EQ(ledger.SavedSites().size(), 4U);
  EXPECT_THAT(FindInIncidents(capture.snapshot).at(0).summary,
              HasSubstr("over a call to executor disk"));
  const Report report = AnalyzeDump(capture.snapshot);
  EXPECT_EQ(report.findings.at(0).kind, FindingKind::kDeadlock);
  EXPECT_EQ(report.findings.at(0).culprits.size(), 2U);
}

TEST(Ledger, Version1OpensWithItsAnnotations) {
  const Snapshot snapshot = CaptureFrom(LedgerSample("ledger-v1-annotated.bin")).value().snapshot;
  EXPECT_THAT(FindStuck(snapshot).at(0).summary, HasSubstr("deadlock of a task with itself"));
  const std::vector<Finding> history = FindInIncidents(snapshot);
  EXPECT_THAT(history.at(0).summary, HasSubstr("object \"service\" accepted work"));
  EXPECT_THAT(history.at(1).summary, HasSubstr("order:42 over a call to service inventory"));
  EXPECT_EQ(snapshot.incidents.back().traces.size(), 1U);
  EXPECT_EQ(snapshot.objects.rows.back().steps.at(0).name, "flush");
}

void ExpectReportsDespiteDamage(const std::vector<std::byte>& sample) {
  std::vector<size_t> used_words;
  for (size_t at = ledger::kRootOffset; at + 8 <= sample.size(); at += 8) {
    if (std::any_of(&sample[at], &sample[at + 7],
                    [](std::byte each) { return each != std::byte{}; }))
      used_words.push_back(at);
  }
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::byte> damaged = sample;
    // Other words of the ledger make the worst garbage, since many are valid pointers.
    for (int i = 0; i < 100; ++i) {
      std::copy_n(&sample[used_words[random() % used_words.size()]], 8,
                  &damaged[used_words[random() % used_words.size()]]);
    }
    EXPECT_THAT(RenderText(AnalyzeDump(CaptureFrom(damaged).value().snapshot), {}),
                HasSubstr("waitgraph: "));
  }
}

TEST(Ledger, OverwrittenWordsGiveAReportAllTheSame) {
  ExpectReportsDespiteDamage(LedgerSample());
  ExpectReportsDespiteDamage(LedgerSample("ledger-v1-annotated.bin"));
}

}  // namespace
}  // namespace waitgraph::test
