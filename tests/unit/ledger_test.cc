// The ledger's reader, on a sample of each version. A sample is the used part of the first chunk of
// a process in the scenario call_needs_the_held_lock, once it has deadlocked.
#include "libwaitgraph/capture/ledger.h"

#include <random>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/history.h"
#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/report/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

std::vector<std::byte> LedgerSample() {
  const std::string file = Contents(SOURCE_DIR "/tests/samples/ledger-v1.bin");
  const auto bytes = std::as_bytes(std::span(file));
  return {bytes.begin(), bytes.end()};
}

// Reads it as part of a core in which every recorded thread sleeps.
Capture CaptureFrom(const std::vector<std::byte>& chunk) {
  const Address base{
      CopiedMemory(Address{}, chunk).Read<ledger::ChunkHeader>(Address{}).value().base};
  ProcessFacts facts{.ledger =
                         Ledger::Open(std::make_shared<CopiedMemory>(base, chunk), base).value()};
  for (const LedgerThread& thread : facts.ledger->Threads()) {
    facts.threads.push_back({.tid = thread.name.tid,
                             .inner_tid = thread.name.tid,
                             .state = RunState::kSleeping,
                             .is_settled = true});
  }
  auto target = std::make_shared<Target>(std::move(facts));
  target->ReadLedgerThreads();
  return BuildCapture({target}, {.history = true});
}

TEST(Ledger, Version1OpensWhole) {
  const Capture capture = CaptureFrom(LedgerSample());
  const Ledger& ledger = *capture.targets.front()->ledger;
  EXPECT_EQ(ledger.Modules().back().module.path, "/opt/waitgraph-sample/program");
  EXPECT_EQ(ledger.SavedSites().size(), 3U);
  EXPECT_THAT(FindInEvents(capture.snapshot).at(0).summary,
              HasSubstr("over a call to executor disk"));
  const Report report = AnalyzeDump(capture.snapshot);
  EXPECT_EQ(report.findings.at(0).kind, FindingKind::kDeadlock);
  EXPECT_EQ(report.findings.at(0).culprits.size(), 2U);
}

TEST(Ledger, OverwrittenWordsGiveAReportAllTheSame) {
  const std::vector<std::byte> sample = LedgerSample();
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
    EXPECT_THAT(RenderText(AnalyzeDump(CaptureFrom(damaged).snapshot), {}),
                HasSubstr("waitgraph: "));
  }
}

}  // namespace
}  // namespace waitgraph::test
