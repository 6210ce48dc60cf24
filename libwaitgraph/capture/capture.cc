#include "libwaitgraph/capture/capture.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libwaitgraph/capture/builder.h"
#include "libwaitgraph/capture/claims.h"
#include "libwaitgraph/capture/executors.h"
#include "libwaitgraph/capture/futex_waits.h"
#include "libwaitgraph/capture/gil.h"
#include "libwaitgraph/capture/ledger_history.h"
#include "libwaitgraph/capture/ledger_waits.h"
#include "libwaitgraph/capture/locks.h"
#include "libwaitgraph/capture/order_cycles.h"
#include "libwaitgraph/capture/process_waits.h"
#include "libwaitgraph/capture/sessions.h"
#include "libwaitgraph/capture/timelines.h"
#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

using ExecutorTables = std::map<ProcessId, ExecutorTable>;

void AddWaits(CaptureBuilder& builder, ExecutorTables& executors, const CaptureOptions& options) {
  LockTable locks(builder);
  ProcessWaits between_processes(builder, options.searches_machine);
  for (const Subject& subject : builder.subjects()) {
    const bool is_explained =
        AddGilWait(builder, locks, subject) ||
        (subject.target.ledger &&
         AddRecordedWait(builder, locks, executors.at(subject.process), subject)) ||
        AddFutexWait(builder, locks, subject);
    if (!is_explained) between_processes.Add(subject);
  }
  locks.AddUncontended();
}

// Owners were read after the threads were, so a thread counts as stuck only if it was still in the
// same wait after that.
void RecheckWaiters(CaptureBuilder& builder, const ClaimTable& claims) {
  for (const Subject& subject : builder.subjects()) {
    Actor& actor = builder[subject.actor];
    const bool has_edge = std::ranges::any_of(actor.waits, [&](const Wait& wait) {
      return !builder[wait.resource].holds.empty() &&
             builder[wait.resource].kind != ResourceKind::kGil;
    });
    if (subject.target.is_live && actor.is_settled && has_edge && !claims.Explains(subject.actor)) {
      actor.is_settled = IsStillWaiting(subject.target, subject.thread);
    }
  }
}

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

void NoteLedgerGaps(CaptureBuilder& builder, ProcessId process) {
  const Ledger& ledger = *builder.target(process).ledger;
  const std::string name = DescribeProcess(builder.snapshot(), process);
  std::vector<std::string>& notes = builder.snapshot().blind_spots;
  if (ledger.DroppedCount() > 0) {
    notes.push_back(fmt::format(
        "the ledger of {} ran out of room, so some locks or events went unrecorded; check its "
        "limits on descriptors, file size and memory",
        name));
  }
  if (!ledger.CanTrustOwners()) {
    notes.push_back(fmt::format(
        "{} often releases locks on other threads than took them, so no owner is trusted", name));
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
    AddWaits(builder, executors, options);
    ClaimTable claims(builder);
    for (auto& [process, table] : executors) claims.Add(process, table);
    RecheckWaiters(builder, claims);
    claims.Recheck();
  }
  if (options.orders != nullptr) {
    AddOrderCycles(builder, builder.target_ids().front(), *options.orders, options.order_cycles);
  }
  ApplyLabels(builder, executors);
  if (options.history) {
    for (auto& [process, table] : executors) AddRecordedHistory(builder, table, process);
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
