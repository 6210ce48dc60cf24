// Reads a ledger's chunk as part of a core in which every recorded thread sleeps.
#pragma once

#include <optional>
#include <vector>

#include "libwaitgraph/capture/capture.h"

namespace waitgraph::test {

// Null if it is no ledger.
inline std::optional<Capture> CaptureFrom(const std::vector<std::byte>& chunk) {
  const auto header = CopiedMemory(Address{}, chunk).Read<ledger::ChunkHeader>(Address{});
  const Address base{header ? header->base : 0};
  absl::StatusOr<Ledger> ledger = Ledger::Open(std::make_shared<CopiedMemory>(base, chunk), base);
  if (!ledger.ok()) return std::nullopt;
  ProcessFacts facts{.ledger = *std::move(ledger)};
  for (const LedgerThread& thread : facts.ledger->Threads()) {
    facts.threads.push_back({.tid = thread.name.tid,
                             .inner_tid = thread.name.tid,
                             .state = RunState::kSleeping,
                             .is_settled = true});
  }
  auto target = std::make_shared<Target>(std::move(facts));
  target->ReadLedgerThreads();
  return BuildCapture({target}, {.history = true, .objects = true});
}

}  // namespace waitgraph::test
