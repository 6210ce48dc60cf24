// What the blocking calls of one library wait for, as rows of data. Installed libraries are
// stripped, so a row names only exported functions and modules.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {
namespace call_traits {

enum : uint32_t {
  // It is a teardown or a request. A healthy program may sit in any other call for life.
  kMeantToEnd = 1 << 0,
  // It is overdue even if no thread that it needs can be found.
  kOverdueAlone = 1 << 1,
  // It waits for its own thread, if it is made from the code that it waits for.
  kMayNeedItself = 1 << 2,
  // It may wait for another thread that is in the same call.
  kMayNeedPeer = 1 << 3,
  // It waits for one thread, which the object on which it sleeps tells.
  kJoinsOne = 1 << 4,

  // Whom it needs, besides those that its `callers` have called.
  kNeedsMainThread = 1 << 8,   // Unless that idles in the library.
  kNeedsUsers = 1 << 9,        // Those inside the library, or in a function that calls it.
  kNeedsWorkers = 1 << 10,     // Those under its `callers`, whatever they run.
  kNeedsSleepers = 1 << 11,    // Those that sleep on the same object.
  kNeedsOwnThreads = 1 << 12,  // The library's own, which make progress if they wake at all.
};

}  // namespace call_traits

// A pattern here matches a module's file name, or a function's name without its template arguments
// and parameters.
struct LibraryCall {
  std::vector<Pattern> functions;
  std::vector<Pattern> through;  // If any are given, it waits only inside one of these.
  std::string_view awaited;      // Follows "waits for".
  // It needs a thread in which one of these has called the user's code. Several objects of one kind
  // look alike, so it counts as stuck only if all such threads are.
  std::vector<Pattern> callers;
  std::vector<Pattern> own_tasks;  // The library's, which look idle but keep a worker for life.
  uint32_t traits = 0;
  std::string_view advice;
};

// A pool with a fixed number of threads, whose results an event loop waits for.
struct LibraryPool {
  std::string_view name;
  std::vector<Pattern> loop_functions;
  Address post_key{};  // Under which the shim records the last post, as a wake-up.
  // The jobs that no thread has started. `code` is an address in the library.
  uint64_t (*count_queued)(const Scene& scene, Address code) = nullptr;
};

struct CallTable {
  // Its own code and that of the libraries under it. Names count where it is inlined or static.
  std::vector<Pattern> own;
  std::vector<LibraryCall> calls;
  std::optional<LibraryPool> pool;
};

}  // namespace waitgraph
