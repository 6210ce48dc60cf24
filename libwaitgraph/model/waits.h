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

struct Hold {
  ActorId actor{};
  HoldMode mode = HoldMode::kExclusive;
  Confidence confidence = Confidence::kProven;
  std::optional<StackId> stack;  // Where it was taken.
  std::optional<uint64_t> lease_left_ms;
  UnknownValues unknowns;
};

struct Signal {
  ActorId actor{};
  std::optional<StackId> stack;
  bool had_waiters = true;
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
  UnknownValues unknowns;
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

struct Actor {
  ActorKind kind = ActorKind::kThread;
  ProcessId process{};
  int32_t tid = 0;  // 0 if unknown. A task's number, or a session's backend.
  std::string name;
  Activity activity = Activity::kUnknown;
  std::string system_call;
  std::string query;        // Of a session, if asked for.
  std::vector<Wait> waits;  // It needs all of them.
  uint64_t wait_token = 0;  // Tells this wait from the actor's other ones.
  bool is_settled = false;  // It was seen in this same wait before. If not, it can go on.
  std::optional<uint64_t> waited_ms;
  std::optional<StackId> stack;
  UnknownValues unknowns;
};

inline bool IsGone(const Actor& actor) {
  return actor.activity == Activity::kExited || actor.activity == Activity::kLostInFork;
}

}  // namespace waitgraph
