// A ledger's chunk, read as part of a core in which every recorded thread sleeps.
#include "tests/fuzz/exercise.h"
#include "tests/support/ledger_sample.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace waitgraph;  // NOLINT(google-build-using-namespace)
  const auto bytes = std::as_bytes(std::span(data, size));
  if (const std::optional<Capture> capture = test::CaptureFrom({bytes.begin(), bytes.end()})) {
    const Ledger& ledger = *capture->targets.front()->ledger;
    ledger.Modules();
    ledger.FolderAndCommand();
    for (const auto& [id, record] : ledger.SavedSites()) ledger.ReadSavedSite(record);
    test::Exercise(capture->snapshot);
  }
  return 0;
}
