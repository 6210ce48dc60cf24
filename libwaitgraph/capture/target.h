// One look at one process, joined with its ledger. The decoders work from this alone.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "libwaitgraph/capture/thread_state.h"
#include "libwaitgraph/ledger/ledger.h"
#include "libwaitgraph/process/machine.h"
#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph {

class CoreProcess;

class Target : public ProcessFacts {
 public:
  // `known` is the monitor's own mapping of the process's ledger. Without one, or if the process
  // has since run another program, the ledger is looked for in its memory.
  explicit Target(std::unique_ptr<ProcessView> view, const std::optional<Ledger>& known = {});

  static std::shared_ptr<Target> OfCore(std::unique_ptr<CoreProcess> core);

  // What the ledger alone says. Without a machine, it is a record of the past.
  static std::shared_ptr<Target> OfLedger(ProcessFacts facts, const Ledger& ledger,
                                          Machine* machine);

  const ProcessView& view() const { return *view_; }
  bool is_live() const { return view_->machine() != nullptr; }

  // Whether the thread is still in the wait in which this shows it.
  bool IsStillWaiting(const ThreadState& thread) const;

  // Of a live one. They are listed once. Null if that fails.
  const std::optional<std::vector<pid_t>>& Children() const;

  // To put a question to `runtimes`. Needs `memory`.
  Scene AsScene();

  // Null if it runs none, or its memory cannot be read.
  Interpreter* interpreter();

  // For the files that were loaded when the ledger saved `site_id`, or that are loaded now.
  Symbolizer& symbolizer(std::optional<uint32_t> site_id = std::nullopt);

  // One of `threads`, with its variables. It is read once, and is empty if the thread moves or
  // cannot be read. Where `may_stop` allows, the thread is stopped if its stack cannot be had
  // otherwise, or if the caller `needs_registers` that no inner frame has saved.
  std::shared_ptr<const LiveStack> FramesOf(const ThreadState& thread,
                                            bool needs_registers = false);
  // The same from a sample that the caller has. The result must not outlive this.
  std::shared_ptr<const LiveStack> FramesIn(const ThreadSample& sample);
  // What FramesOf got by stopping the thread, if it did.
  const ThreadSample* StoppedSampleOf(const ThreadState& thread) const;

  void WantRuntimeLines();
  std::vector<BlindSpot> SymbolProblems() const;

  std::vector<ThreadState> threads;      // Also those that only the ledger knows.
  std::shared_ptr<const Memory> memory;  // Null without permission, or if it was not looked into.
  std::optional<Ledger> ledger;
  absl::Status ledger_problem;  // Why one that is there cannot be used.
  std::vector<BlindSpot> blind_spots;
  const Runtimes* runtimes = &Runtimes::Known();
  bool may_stop = false;                      // Whether FramesOf may.
  std::map<pid_t, Backtrace> settled_stacks;  // Each was read to its end while its thread slept.

 private:
  struct ReadThread {
    std::shared_ptr<const LiveStack> stack;
    bool has_tried_stop = false;
    std::optional<ThreadSample> stopped;
    std::optional<ThreadFacts> resumed;  // Back in the same wait, after the stop.
  };

  std::shared_ptr<const LiveStack> ReadWithoutStopping(const ThreadState& thread);
  void ReadByStopping(const ThreadState& thread, ReadThread& read);
  absl::Status FindLedger();
  void ReadLedgerThreads();

  std::unique_ptr<ProcessView> view_;
  std::optional<std::shared_ptr<Interpreter>> interpreter_;
  std::optional<std::vector<LedgerModule>> ledger_modules_;
  std::map<size_t, std::shared_ptr<Symbolizer>> symbolizers_;  // By how many files came later.
  std::map<pid_t, ReadThread> read_threads_;
  mutable std::optional<std::vector<pid_t>> children_;
  bool wants_runtime_lines_ = false;
};

}  // namespace waitgraph
