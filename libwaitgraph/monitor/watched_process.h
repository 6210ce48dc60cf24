// One program in the watched tree that has sent its ledger.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "libwaitgraph/capture/history/order_collector.h"
#include "libwaitgraph/capture/target.h"
#include "libwaitgraph/ledger/chunks.h"
#include "libwaitgraph/ledger/ledger.h"
#include "libwaitgraph/ledger/log_reader.h"
#include "libwaitgraph/monitor/process_handle.h"

namespace waitgraph {

class WatchedProcess {
 public:
  WatchedProcess(pid_t pid, std::shared_ptr<ChunkMemory> memory, Ledger ledger)
      : handle_(pid), memory_(std::move(memory)), ledger_(std::move(ledger)) {}

  const ProcessHandle& handle() const { return handle_; }
  const std::string& Name() const;
  const Ledger& ledger() const { return ledger_; }
  void AddFile(ChunkFile file) { memory_->Add(std::move(file)); }

  // The error with which a chunk could not be mapped, or 0.
  int MappingError() const { return memory_->Error(); }

  // Consumes part of the log, and keeps its lock orders within `budget` bytes. Returns whether more
  // is likely to be waiting.
  bool DrainLog(size_t budget);
  size_t OrderBytes() const { return orders_.BytesUsed(); }

  // Call at intervals. From the ledger alone, and cheaply: whether threads have just become stuck.
  bool MayHaveBecomeStuck();
  bool HasJustRun() const { return idle_glances_ == 1; }

  // As of the last such call: whether a declared wait has lasted, and whether one newly has.
  bool has_lasting_claim() const { return newest_lasting_claim_ != 0; }
  bool TakeClaimNews() { return std::exchange(has_claim_news_, false); }

  // What the ledger alone says of it.
  std::shared_ptr<Target> TargetFromLedger(bool is_live) const;

  // Consumes the rest of the log, which works after an exit too. Returns whether anything has been
  // recorded since the last call. `budget` is for a log that has not been drained before.
  bool CatchUp(size_t budget);
  OrderCollector& orders() { return orders_; }

 private:
  struct Seen {
    uint64_t token = 0;
    ledger::SlotState state = ledger::SlotState::kFree;
    int glances = 0;
  };

  void GlanceAtClaims();

  ProcessHandle handle_;
  std::shared_ptr<ChunkMemory> memory_;
  Ledger ledger_;
  mutable std::string name_;  // Once the ledger has listed the program.
  LogReader log_;
  OrderCollector orders_;
  size_t order_budget_ = 0;
  bool is_log_busy_ = false;
  std::chrono::nanoseconds cpu_time_{};
  uint64_t idle_glances_ = 0;
  uint64_t log_entries_ = 0;
  uint64_t records_caught_up_ = 0;
  uint64_t newest_lasting_claim_ = 0;
  bool has_claim_news_ = false;
  size_t claim_glances_to_skip_ = 0;
  std::vector<SlotGlance> slots_;
  absl::flat_hash_map<Address, Seen> seen_;
};

using WatchedProcesses = std::map<pid_t, WatchedProcess>;

}  // namespace waitgraph
