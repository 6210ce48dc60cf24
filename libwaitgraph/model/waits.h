// The present: who holds what, and who waits for it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/confidence.h"
#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/unknown_values.h"

namespace waitgraph {

struct Process {
  int32_t pid = 0;
  std::string name;
  std::string host;  // Only in a cluster.
  std::string test;  // The CTest test that it is part of.
  bool has_ledger = false;
  bool expects_alarm = false;  // It handles SIGALRM, which may be the timeout of any wait.
  bool was_killed = false;
  bool is_forked = false;  // It still runs its parent's program.
};

// Which of a resource's holders must go on before its waiters can.
// clang-format off
#define WAITGRAPH_NEEDS(ROW) \
  ROW(kAll, "all") \
  ROW(kAny, "any") \
  ROW(kUnknown, "unknown")
// clang-format on
WAITGRAPH_NAMED_ENUM(Need, WAITGRAPH_NEEDS);

constexpr Need StandInFor(Need /*tag*/) { return Need::kUnknown; }

// clang-format off
#define WAITGRAPH_HOLD_MODES(ROW) \
  ROW(kExclusive, "exclusive") \
  ROW(kShared, "shared") \
  /* A writer that is ahead of new readers. */ \
  ROW(kQueued, "queued") \
  ROW(kServes, "serves")
// clang-format on
WAITGRAPH_NAMED_ENUM(HoldMode, WAITGRAPH_HOLD_MODES);

// What has become of the code that took a lock, where the holder's stack shows it.
// clang-format off
#define WAITGRAPH_STANDINGS(ROW) \
  /* By a signal handler that has not returned. */ \
  ROW(kInterrupted, "interrupted") \
  /* Its thread has switched to another stack, or out of a coroutine. */ \
  ROW(kYielded, "yielded") \
  /* Its thread runs fibers, and which of them took the lock is unknown. */ \
  ROW(kAmongFibers, "among-fibers") \
  /* It unlocks on other paths, but has returned, and nothing on the stack would unlock. */ \
  ROW(kReturned, "returned") \
  /* The same, and its thread has gone back to idling. */ \
  ROW(kLeftBehind, "left-behind") \
  /* It is unknown, but its thread idles, and nothing on the stack would unlock. */ \
  ROW(kOutOfSight, "out-of-sight")
// clang-format on
WAITGRAPH_NAMED_ENUM(Standing, WAITGRAPH_STANDINGS);

struct Hold {
  ActorId actor{};
  HoldMode mode = HoldMode::kExclusive;
  Confidence confidence = Confidence::kProven;
  std::optional<StackId> stack;  // Where it was taken.
  std::optional<uint64_t> lease_left_ms;
  std::optional<Standing> standing;
  UnknownValues unknowns;
};

struct Signal {
  ActorId actor{};
  std::optional<StackId> stack;
  bool had_waiters = true;
  bool is_sole = false;       // No other thread has ever signalled it.
  bool is_only = false;       // There has been no other signal.
  bool is_unguarded = false;  // It neither held the waiter's mutex, nor had just let it go.
};

// What the source code calls a resource. A member's other fields are about the object around it.
struct SourceName {
  std::string member;              // "Shard::rows_mu_"
  std::string type;                // "Shard"
  std::string variable;            // "stations[3]"
  std::string function;            // Of which `variable` is a local.
  std::optional<Address> address;  // Where `variable` does not tell which one it is.
};

// A place in a module's own file, which can be given a name later.
struct ModulePlace {
  std::string module;
  std::string build_id;  // In hex.
  Address offset{};
};

struct Resource {
  ResourceKind kind = ResourceKind::kMutex;
  ProcessId process{};
  Address address{};
  std::string name;
  std::string detail;  // A named lock's class, or the id of a remote call.
  Need need = Need::kUnknown;
  std::vector<Hold> holds;
  std::optional<Signal> last_signal;
  std::optional<int32_t> layer;
  std::optional<SourceName> source_name;  // Shown in place of `name`, and in no fingerprint.
  std::optional<ModulePlace> global;      // Only if its module's debug information was missing.
  std::optional<uint64_t> backlog;        // Of a library's pool: the jobs that wait for a thread.
  UnknownValues unknowns;
  std::vector<ActorId>
      signallers;                 // The living threads that may have signalled it, or may hold it.
  bool knows_signallers = false;  // No other has.
  bool may_be_several = false;    // Of locks that had its address in turn. This is not saved.
};

// clang-format off
#define WAITGRAPH_PATIENCES(ROW) \
  ROW(kForever, "forever") \
  ROW(kTimed, "timed") \
  /* Timed, but made again each time. */ \
  ROW(kRetried, "retried")
// clang-format on
WAITGRAPH_NAMED_ENUM(Patience, WAITGRAPH_PATIENCES);

struct Wait {
  ResourceId resource{};
  bool is_shared = false;
  bool is_relock = false;  // The mutex that a condition wait needs back.
  Patience patience = Patience::kForever;
  Confidence confidence = Confidence::kProven;
  std::optional<uint64_t> time_left_ms;  // Between services, a deadline does not excuse a cycle.
  UnknownValues unknowns;
  // What the thread waits for between tasks. It is the resource's own address, unless this wait is
  // inside a task.
  std::optional<Address> idles_on;
  bool is_unconditional = false;  // No loop is around it, so it has no predicate.
  bool is_on_own_queue = false;   // It is inside a task, and has the mutex of that other wait.
};

// clang-format off
#define WAITGRAPH_ACTOR_KINDS(ROW) \
  ROW(kThread, "thread") \
  ROW(kProcess, "process") \
  ROW(kTask, "task") \
  ROW(kStep, "step") \
  ROW(kSession, "session")
// clang-format on
WAITGRAPH_NAMED_ENUM(ActorKind, WAITGRAPH_ACTOR_KINDS);

// clang-format off
#define WAITGRAPH_ACTIVITIES(ROW) \
  ROW(kUnknown, "unknown") \
  ROW(kRunning, "running") \
  /* Keeps waking up. */ \
  ROW(kPolling, "polling") \
  /* Only another thread can wake it. */ \
  ROW(kBlocked, "blocked") \
  /* In a wait with a timeout. */ \
  ROW(kTimer, "timer") \
  /* Waits, with no timeout, for I/O, a signal or another process. */ \
  ROW(kInput, "input") \
  /* Parked by Go or the JVM, which alone know what for. */ \
  ROW(kManaged, "managed") \
  ROW(kUninterruptible, "uninterruptible") \
  ROW(kStopped, "stopped") \
  ROW(kExited, "exited") \
  ROW(kLostInFork, "lost-in-fork") \
  ROW(kSuspended, "suspended") \
  /* A session between statements. */ \
  ROW(kIdle, "idle")
// clang-format on
WAITGRAPH_NAMED_ENUM(Activity, WAITGRAPH_ACTIVITIES);

constexpr Activity StandInFor(Activity /*tag*/) { return Activity::kUnknown; }

// The public function of a library in which a thread is blocked.
struct BlockedCall {
  std::string function;
  std::string advice;            // For a hang in it. Empty unless a runtime knows the call.
  bool is_meant_to_end = false;  // A teardown or a request, and not a way to idle or to run.
};

struct Actor {
  ActorKind kind = ActorKind::kThread;
  ProcessId process{};
  int32_t tid = 0;  // 0 if unknown. A task's number, or a session's backend.
  std::string name;
  std::string entry;  // What it is called in place of a name that it has only inherited.
  Activity activity = Activity::kUnknown;
  std::string system_call;
  std::optional<BlockedCall> library_call;
  std::string query;        // Of a session, if asked for.
  std::vector<Wait> waits;  // It needs all of them.
  uint64_t wait_token = 0;  // Tells this wait from the actor's other ones.
  bool is_settled = false;  // It was seen in this same wait before. If not, it can go on.
  bool is_busy = false;     // It keeps being woken, far more often than by a timer.
  std::optional<uint64_t> waited_ms;
  std::optional<StackId> stack;
  bool is_looping = false;  // Every sample shows it in one loop, with the same callers and state.
  UnknownValues unknowns;
  std::optional<StackId> fork_stack;         // Of the fork that left it behind.
  std::optional<int32_t> closed_descriptor;  // It still sleeps on what that was.
};

inline const std::string& ShownNameOf(const Actor& actor) {
  return actor.entry.empty() ? actor.name : actor.entry;
}

// It runs, but can no more act than a thread that sleeps on a lock.
inline bool SpinsOnLock(const Actor& actor) {
  return actor.is_looping && actor.is_settled && !actor.waits.empty();
}

inline bool IsGone(const Actor& actor) {
  return actor.activity == Activity::kExited || actor.activity == Activity::kLostInFork;
}

}  // namespace waitgraph
