// One look at one process, live or in a core. Everything that reads a process does so through this,
// so the same code serves both, and a test can stand in for either.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/blind_spot.h"
#include "libwaitgraph/platform/architecture.h"
#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

class Machine;

enum class RunState { kUnknown, kRunning, kSleeping, kUninterruptible, kStopped, kExited };

// Its place in a set of signals.
constexpr uint64_t SignalBit(int signal) { return uint64_t{1} << (signal - 1); }

struct ThreadFacts {
  pid_t tid = 0;
  pid_t inner_tid = 0;  // In the process's own PID namespace, as owner fields have it.
  std::string name;
  RunState state = RunState::kUnknown;
  uint64_t sleeps = 0;  // Voluntary context switches.
  std::optional<SystemCall> call;
  std::optional<Registers> registers;
  uint64_t blocked_signals = 0;
  int call_error = 0;  // The errno, if its call could not be read.
};

// PF_FORKNOEXEC, among the kernel's flags for a task.
inline constexpr uint64_t kForkedWithoutExec = 0x40;

struct ProcessFacts {
  pid_t pid = 0;
  pid_t inner_pid = 0;
  std::string name;
  bool forked_without_exec = false;
  uint64_t caught_signals = 0;
  // What its POSIX timers send, or every signal if they cannot be read. Alarms are in the ledger.
  uint64_t timer_signals = 0;

  bool Catches(int signal) const { return (caught_signals & SignalBit(signal)) != 0; }
};

// The gap that is left when its `file` in /proc fails with this errno.
BlindSpot UnreadableFile(const ProcessFacts& process, std::string file, int error);

struct Mapping {
  Address start{};
  Address end{};
  uint64_t offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  bool is_shared = false;
  bool is_executable = false;
  std::string path;
};

// The kernel appends " (deleted)" to the path of a file that has been unlinked.
std::string_view WithoutDeletedMark(std::string_view path);

// A thread's registers, and its stack as it was at that moment.
struct ThreadSample {
  Registers registers;
  std::shared_ptr<const Memory> stack;
};

struct SymbolRequest {
  bool wants_mapped_files = true;
  std::vector<Module> other_files;  // They count only where no mapped one is.
  DebugFileFilter wants_debug_file;
};

class ProcessView {
 public:
  // What is read at once. The rest is read when it is asked for.
  struct Basics {
    ProcessFacts facts;
    std::vector<ThreadFacts> threads;
    std::shared_ptr<const Memory> memory;
    Machine* machine = nullptr;
    std::vector<BlindSpot> gaps;
  };

  explicit ProcessView(Basics basics) : basics_(std::move(basics)) {}
  ProcessView(const ProcessView&) = delete;
  ProcessView& operator=(const ProcessView&) = delete;
  virtual ~ProcessView() = default;

  const ProcessFacts& facts() const { return basics_.facts; }
  const std::vector<ThreadFacts>& threads() const { return basics_.threads; }

  // Null without permission. The threads then have no calls or registers either.
  const std::shared_ptr<const Memory>& memory() const { return basics_.memory; }

  // Where it runs, among its peers. Null if this is a record of the past.
  Machine* machine() const { return basics_.machine; }

  // What could not be read so far, other than for want of permission.
  const std::vector<BlindSpot>& gaps() const { return basics_.gaps; }
  void NoteGap(BlindSpot gap) const { basics_.gaps.push_back(std::move(gap)); }

  const std::vector<Mapping>& mappings() const;
  const Mapping* MappingAt(Address address) const;

  // Whether the thread has not woken since `threads()` was read.
  virtual bool IsStillAsleep(const ThreadFacts& thread) const = 0;

  // Whether it may have such a thread, although `threads()` does not list it.
  virtual bool MayHaveThread(pid_t inner_tid) const = 0;

  // May have only the stack pointer and pc. Null if the thread runs, or woke meanwhile.
  virtual std::optional<ThreadSample> SampleWithoutStopping(const ThreadFacts& thread) const = 0;

  // Stops the thread for as long as the copy takes. Null if a stop could change what the thread
  // does, or cannot be had promptly. `has_woken` is whether it slept between the last two looks.
  virtual std::optional<ThreadSample> SampleByStopping(const ThreadFacts& thread,
                                                       bool has_woken) const = 0;

  // A quick series of samples of each of these running threads, which they cannot notice. A series
  // is short or empty where the kernel does not allow it.
  virtual std::vector<std::vector<ThreadSample>> SampleRunning(
      const std::vector<pid_t>& tids) const {
    return std::vector<std::vector<ThreadSample>>(tids.size());
  }

  // The result must not outlive this.
  virtual std::unique_ptr<Symbolizer> OpenSymbols(SymbolRequest request) const = 0;

 protected:
  Basics& basics() { return basics_; }

 private:
  // In rising order.
  virtual std::vector<Mapping> ReadMappings() const = 0;

  mutable Basics basics_;
  mutable std::optional<std::vector<Mapping>> mappings_;
};

}  // namespace waitgraph
