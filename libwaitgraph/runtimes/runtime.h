// What waitgraph knows of one runtime or library. Each has a file here that fills in as much of a
// Runtime as applies to it, and a line in the list in runtimes.cc.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interpose/abi/kinds.h"
#include "libwaitgraph/process/process_view.h"
#include "libwaitgraph/process/system_calls.h"
#include "libwaitgraph/runtimes/guard_rows.h"

namespace waitgraph {

class Interpreter;
class Runtimes;
struct CallTable;

// A whole name, in which a * at either end stands for any text.
using Pattern = std::string_view;

// The frames that are its own, and so not the user's.
struct FramePatterns {
  std::vector<Pattern> modules;    // By file name.
  std::vector<Pattern> functions;  // Wherever they are.
  std::vector<Pattern> sources;    // By path.
  std::vector<Pattern> functions_without_source;
  // Its modules are under every program, so their debug files are read only on request.
  bool is_foundation = false;
};

// A futex that a thread sleeps on inside this function is a resource of this kind.
struct BlockingFunction {
  Pattern function;
  ResourceKind kind;
};

// What tells its locks from its ways of waiting for a reply, where their names alone do not.
struct LockCode {
  std::vector<Pattern> functions;
  std::vector<Pattern> variables;        // A mutex in one of these is part of a lock.
  std::vector<Pattern> reply_functions;  // A wait inside one of these is never a lock's own.
};

// Where a kind of lock keeps its owner.
struct OwnerField {
  ResourceKind kind;
  // A tid in the process's own PID namespace, or 0 for none. Null if these bytes are no such lock.
  std::optional<pid_t> (*read)(const Memory& memory, Address lock);
  // Otherwise it is asked only about a lock for which the ledger has no holder.
  bool overrules_ledger = false;
};

// The process that a runtime is asked about.
struct Scene {
  const ProcessView& process;
  const Memory& memory;
  const Runtimes& runtimes;
  // Slow at first, so rule out what memory alone can before calling it.
  std::function<Symbolizer&()> symbols;
};

// What a thread really waits for.
struct RuntimeWait {
  ResourceKind kind = ResourceKind::kFutex;
  Address object{};
  pid_t owner = 0;  // In the process's own PID namespace. 0 if unknown, and never a guess.
  bool waits_to_read = false;
  bool is_process_shared = false;
};

// Serial executors that have no thread of their own, and are known by their mutexes.
struct Strands {
  std::string_view name;
  // Addresses that include the mutex of each one whose handler is on the stack above `sp`.
  std::vector<Address> (*find_running)(const Scene& scene, Address sp) = nullptr;
};

// A runtime that parks and wakes its threads by rules of its own. One of the two tells its code.
struct Scheduler {
  Pattern module;            // By file name. It sleeps through libc.
  std::string_view section;  // One that its module has. It makes its own system calls.
  BlindSpotKind note = BlindSpotKind::kSavedNote;
};

// Functions that share a lock with no owner field, and so must not be entered again by a handler.
struct LockedCalls {
  ResourceKind kind;
  std::string_view name;  // Of the lock.
  std::vector<Pattern> functions;
};

struct Runtime {
  FramePatterns frames;
  std::vector<BlockingFunction> blocking_functions;
  std::vector<OwnerField> owner_fields;
  GuardRows guards;
  const CallTable* calls = nullptr;  // What its blocking calls wait for: see call_table.h.
  LockCode lock_code;

  // For a wait that takes more than a row to tell. `thread` has registers.
  std::optional<RuntimeWait> (*explain_futex)(const Scene& scene, const ThreadFacts& thread,
                                              const FutexWait& futex) = nullptr;

  // For a lock whose waiters wait on `condvar` in timed steps, and never give up.
  std::optional<RuntimeWait> (*explain_polling)(const Scene& scene, Address condvar) = nullptr;

  Strands strands;

  std::vector<LockedCalls> locked_calls;
  // Functions that spin for a lock, although their own names do not say so.
  std::vector<Pattern> spinning_functions;
  // Functions that are found only on a fiber's stack, or that switch stacks.
  std::vector<Pattern> fiber_functions;

  std::optional<Scheduler> scheduler;

  // Null if the process runs no such interpreter. The result must not outlive the scene's target.
  std::shared_ptr<Interpreter> (*open_interpreter)(const Scene& scene) = nullptr;

  // Of a libc: the tid of a pthread_t whose thread has not exited, and where a condition variable
  // with this futex may start.
  std::optional<pid_t> (*tid_of)(const Memory& memory, Address handle) = nullptr;
  std::vector<Address> (*condvars_around)(Address futex) = nullptr;

  // Of a test framework: the name of the case whose body `function` is in.
  std::optional<std::string> (*test_case_of)(std::string_view function) = nullptr;
};

}  // namespace waitgraph
