#include "libwaitgraph/capture/capture.h"

#include <algorithm>
#include <utility>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/history/incidents.h"
#include "libwaitgraph/capture/history/order_cycles.h"
#include "libwaitgraph/capture/history/timelines.h"
#include "libwaitgraph/capture/sessions.h"
#include "libwaitgraph/capture/waits/waits.h"

namespace waitgraph {
namespace {

void ApplyLabels(CaptureBuilder& builder, ExecutorTables& executors) {
  for (Resource& resource : builder.snapshot().resources.rows) {
    const auto table = executors.find(resource.process);
    if (table == executors.end() || !resource.name.empty()) continue;
    const ledger::Label* label = table->second.LabelAt(resource.address);
    // The label of an executor or a dispatch queue may have outlived it.
    if (label != nullptr &&
        (label->generation == 0 || resource.kind == ResourceKind::kDispatchQueue)) {
      resource.name = TextOf(label->name.text);
    }
  }
}

constexpr std::pair<ledger::Gap, BlindSpotKind> kLedgerGaps[] = {
    {ledger::Gap::kSandboxed, BlindSpotKind::kSandboxed},
    {ledger::Gap::kInterrupted, BlindSpotKind::kInterruptedRecording},
    {ledger::Gap::kUnlistedModules, BlindSpotKind::kUnlistedModules},
    {ledger::Gap::kForgottenHolders, BlindSpotKind::kForgottenHolders},
    {ledger::Gap::kMissingFunction, BlindSpotKind::kMissingFunction},
    {ledger::Gap::kUnknownLibrary, BlindSpotKind::kUnknownLibrary},
};

void NoteLedgerGaps(CaptureBuilder& builder, ProcessId process) {
  const Ledger& ledger = *builder.target(process).ledger;
  if (ledger.DroppedCount() > 0) builder.NoteBlindSpot(BlindSpotKind::kFullLedger, process);
  if (ledger.UntrustedKinds() != 0) builder.NoteBlindSpot(BlindSpotKind::kUntrustedOwners, process);
  uint64_t gaps = ledger.Gaps();
  for (const auto& [gap, kind] : kLedgerGaps) {
    if ((gaps & static_cast<uint64_t>(gap)) != 0) builder.NoteBlindSpot(kind, process);
    gaps &= ~static_cast<uint64_t>(gap);
  }
  const auto has_unknown_holds = [](const ThreadState& thread) {
    return thread.recorded && thread.recorded->has_unknown_holds;
  };
  if (gaps != 0 || std::ranges::any_of(builder.target(process).threads, has_unknown_holds)) {
    builder.NoteBlindSpot(BlindSpotKind::kUnknownRecords, process);
  }
}

}  // namespace

Capture BuildCapture(std::vector<std::shared_ptr<Target>> targets, const CaptureOptions& options) {
  CaptureBuilder builder(std::move(targets));
  ExecutorTables executors;
  for (const ProcessId process : builder.target_ids()) {
    if (!builder.target(process).ledger) continue;
    executors.try_emplace(process, builder, process);
    NoteLedgerGaps(builder, process);
  }
  if (options.waits) {
    AddWaits(builder, executors, options.is_thorough,
             options.is_thorough && options.searches_machine);
  }
  if (options.orders != nullptr) {
    AddOrderCycles(builder, builder.target_ids().front(), *options.orders, options.order_cycles);
  }
  ApplyLabels(builder, executors);
  if (options.history) {
    for (auto& [process, table] : executors) AddIncidents(builder, table, process);
  } else if (options.waits && options.is_thorough) {
    for (auto& [process, table] : executors) AddMisusesOfAwaitedLocks(builder, table, process);
  }
  if (options.objects) {
    for (const auto& [process, table] : executors) AddCurrentObjects(builder, process);
  }
  Capture capture = builder.Take();
  if (options.sessions != nullptr) AddSessions(capture.snapshot, *options.sessions);
  capture.targets.resize(capture.snapshot.processes.size());
  return capture;
}

}  // namespace waitgraph
