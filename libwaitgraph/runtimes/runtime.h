// What waitgraph knows of one runtime or library. Each has a file here that fills in as much of a
// Runtime as applies to it, and a line in the list in runtimes.cc.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interpose/abi/kinds.h"
#include "libwaitgraph/process/process_view.h"
#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {

class Runtimes;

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

struct Runtime {
  FramePatterns frames;
  std::vector<BlockingFunction> blocking_functions;
  std::vector<OwnerField> owner_fields;
  LockCode lock_code;

  // For a wait that takes more than a row to tell. `thread` has registers.
  std::optional<RuntimeWait> (*explain_futex)(const Scene& scene, const ThreadFacts& thread,
                                              const FutexWait& futex) = nullptr;

  // For a lock whose waiters wait on `condvar` in timed steps, and never give up.
  std::optional<RuntimeWait> (*explain_polling)(const Scene& scene, Address condvar) = nullptr;

  Strands strands;

  // Of a libc: the tid of a pthread_t whose thread has not exited, and where a condition variable
  // with this futex may start.
  std::optional<pid_t> (*tid_of)(const Memory& memory, Address handle) = nullptr;
  std::vector<Address> (*condvars_around)(Address futex) = nullptr;

  // Of a test framework: the name of the case whose body `function` is in.
  std::optional<std::string> (*test_case_of)(std::string_view function) = nullptr;
};

}  // namespace waitgraph
