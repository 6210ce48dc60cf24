// Reads a ledger's chunk as part of a core in which every recorded thread sleeps.
#pragma once

#include <optional>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/process/unread_process.h"

namespace waitgraph::test {

// Null if it is no ledger.
inline std::optional<Capture> CaptureFrom(const std::vector<std::byte>& chunk) {
  const auto header = CopiedMemory(Address{}, chunk).Read<ledger::ChunkHeader>(Address{});
  const Address base{header ? header->base : 0};
  absl::StatusOr<Ledger> ledger = Ledger::Open(std::make_shared<CopiedMemory>(base, chunk), base);
  if (!ledger.ok()) return std::nullopt;
  ProcessView::Basics process;
  for (const LedgerThread& thread : ledger->Threads()) {
    process.threads.push_back(
        {.tid = thread.name.tid, .inner_tid = thread.name.tid, .state = RunState::kSleeping});
  }
  auto target = std::make_shared<Target>(std::make_unique<UnreadProcess>(process), *ledger);
  for (size_t i = 0; i < process.threads.size(); ++i) target->threads[i].is_settled = true;
  return BuildCapture({target}, {.history = true, .objects = true});
}

}  // namespace waitgraph::test
