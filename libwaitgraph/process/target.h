// One process at one moment, as a source has read it. The decoders work from this alone, so they
// serve a live process and a core file alike.
#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/ledger/ledger.h"
#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

struct SystemCall {
  long number = 0;
  std::array<uint64_t, 6> arguments{};

  bool operator==(const SystemCall&) const = default;
};

enum class RunState { kUnknown, kRunning, kSleeping, kUninterruptible, kStopped, kExited };

struct ThreadState {
  pid_t tid = 0;
  pid_t inner_tid = 0;  // In the process's own PID namespace, as owner fields have it.
  std::string name;
  RunState state = RunState::kUnknown;
  uint64_t sleeps = 0;  // Voluntary context switches.
  std::optional<SystemCall> call;
  std::optional<Registers> registers;
  std::optional<LedgerThread> recorded;

  // These come from comparing with an earlier look.
  bool is_settled = false;
  bool has_woken = false;
  std::optional<uint64_t> waited_ms;
};

// The innermost wait in the ledger, unless the kernel shows that the thread is elsewhere.
const ledger::Wait* RecordedWait(const ThreadState& thread);

// Equal for two looks at one wait. 0 if the thread is in none.
uint64_t WaitToken(const ThreadState& thread);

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

// PF_FORKNOEXEC, among the kernel's flags for a task.
inline constexpr uint64_t kForkedWithoutExec = 0x40;

struct ProcessFacts {
  pid_t pid = 0;
  pid_t inner_pid = 0;
  std::string name;
  bool is_live = false;
  bool forked_without_exec = false;
  bool lists_every_inner_tid = false;  // Of a core: none of its threads is missing or renumbered.
  uint64_t caught_signals = 0;         // Bit n - 1 for signal n.
  std::string root;                    // Where its / is, seen from here.
  std::string executable;              // A file to try first for the main program.
  Address entry_point{};               // If known: tells the main program from its libraries.
  std::vector<ThreadState> threads;
  std::shared_ptr<const Memory> memory;  // Null without permission, or once it has exited.
  std::optional<Ledger> ledger;
  absl::Status ledger_problem;  // Why one that is there cannot be used.
  std::vector<std::string> blind_spots;
  std::function<std::vector<Mapping>()> read_mappings;
};

// The facts, and what is worked out from them only when needed.
class Target : public ProcessFacts {
 public:
  explicit Target(ProcessFacts facts) : ProcessFacts(std::move(facts)) {}

  bool Catches(int signal) const { return (caught_signals >> (signal - 1) & 1) != 0; }

  const std::vector<Mapping>& mappings();
  const Mapping* MappingAt(Address address);

  // Looks for the ledger among the mappings. Returns an error only for one that cannot be used.
  absl::Status FindLedger();

  // Gives each thread its slot, and adds the threads that only the ledger knows.
  void ReadLedgerThreads();

  // For the files that were loaded when the ledger saved `site_id`, or that are loaded now.
  Symbolizer& symbolizer(std::optional<uint32_t> site_id = std::nullopt);
  void WantRuntimeLines();
  std::vector<std::string> SymbolProblems() const;

  std::optional<int> glibc_minor_version;  // Once a decoder has needed it. 0 if unknown.

 private:
  std::vector<Module> MappedModules();
  std::vector<std::string> SourcesOf(const Module& module, const Mapping* mapping) const;

  std::optional<std::vector<Mapping>> mappings_;
  std::optional<std::vector<LedgerModule>> ledger_modules_;
  std::map<size_t, std::unique_ptr<Symbolizer>> symbolizers_;  // By how many files came later.
  bool wants_runtime_lines_ = false;
};

}  // namespace waitgraph
