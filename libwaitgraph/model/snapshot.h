// What is known of some processes, as plain values. Every source fills this, and every rule reads
// nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "interpose/abi/incident_kinds.h"
#include "interpose/abi/kinds.h"
#include "libwaitgraph/model/ids.h"

namespace waitgraph {

struct Frame {
  std::string function;
  std::string file;
  int32_t line = 0;
  std::string module;
  Address offset{};  // In the module's own file.
  bool is_inlined = false;
  bool is_library = false;  // The standard library, the shim, or the primitive's own code.

  bool operator==(const Frame&) const = default;
};

struct Stack {
  std::vector<Frame> frames;  // Innermost first.
  bool is_cut_short = false;
  bool is_first_seen = false;  // Stands for later calls from the site, whose callers may differ.
  std::string test;            // The GoogleTest case that it is in, or that started its thread.

  bool operator==(const Stack&) const = default;
};

enum class Confidence { kProven, kInferred };

struct Process {
  int32_t pid = 0;
  std::string name;
  std::string host;  // Only in a cluster.
  std::string test;  // The CTest test that it is part of.
  bool has_ledger = false;
  bool expects_alarm = false;  // It handles SIGALRM, which may be the timeout of any wait.
};

// Which of a resource's holders must go on before its waiters can.
enum class Need { kAll, kAny, kUnknown };

enum class HoldMode {
  kExclusive,
  kShared,
  kQueued,  // A writer that is ahead of new readers.
  kServes,
};

struct Hold {
  ActorId actor{};
  HoldMode mode = HoldMode::kExclusive;
  Confidence confidence = Confidence::kProven;
  std::optional<StackId> stack;  // Where it was taken.
  std::optional<uint64_t> lease_left_ms;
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
};

enum class Patience {
  kForever,
  kTimed,
  kRetried,  // Timed, but made again each time.
};

struct Wait {
  ResourceId resource{};
  bool is_shared = false;
  bool is_relock = false;  // The mutex that a condition wait needs back.
  Patience patience = Patience::kForever;
  Confidence confidence = Confidence::kProven;
  std::optional<uint64_t> time_left_ms;  // Between services, a deadline does not excuse a cycle.
};

enum class ActorKind { kThread, kProcess, kTask, kStep, kSession };

enum class Activity {
  kUnknown,
  kRunning,
  kPolling,  // Keeps waking up.
  kBlocked,  // Only another thread can wake it.
  kTimer,    // In a wait with a timeout.
  kInput,    // Waits, with no timeout, for I/O, a signal or another process.
  kUninterruptible,
  kStopped,
  kExited,
  kLostInFork,
  kSuspended,
  kIdle,  // A session between statements.
};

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
};

inline bool IsGone(const Actor& actor) {
  return actor.activity == Activity::kExited || actor.activity == Activity::kLostInFork;
}

struct HeldLock {
  ResourceId lock{};
  bool is_shared = false;
  std::optional<StackId> stack;
  std::optional<StackId> other_stack;  // Where the event's other thread took it too.
};

// One of an exchange's latest occurrences, as the hashes that match it with others.
struct Trace {
  std::optional<Address> served;  // The request that was being served.
  std::optional<Address> called;
  std::optional<Address> pair;  // Two locks of one class. The low bit tells their order.
  uint64_t ms = 0;  // A call's deadline, or how long after the request began a lock was released.
};

struct Overrun {
  uint64_t actual_ms = 0;
  uint64_t limit_ms = 0;
};

// Something that happened `count` times at one place.
struct Incident {
  IncidentKind kind = IncidentKind::kSyncCall;
  Confidence confidence = Confidence::kProven;
  uint64_t count = 1;
  ActorId actor{};
  std::optional<StackId> stack;
  std::optional<ActorId> other;      // The thread that was joined, or that serves `target`.
  std::optional<ResourceId> origin;  // The executor whose task `actor` was running.
  std::optional<ResourceId> target;
  bool is_shared = false;  // It took `target` for reading.
  std::vector<HeldLock> held;
  std::string text;
  std::vector<ResourceId> subjects;  // The objects or steps that it is about.
  std::vector<ObjectId> objects;     // As they were at the time.
  std::vector<Trace> traces;
  std::optional<Overrun> overrun;
};

// Why a cycle of acquisitions cannot become a deadlock.
enum class Excuse { kGate, kGivesUp, kOneThread, kSequence, kReaders, kOtherLock };

struct OrderEdge {
  ActorId actor{};
  ResourceId lock{};
  bool is_shared = false;
  std::optional<StackId> stack;
  std::optional<HeldLock> held;  // Null for a writer that only queues between two readers.
};

struct OrderCycle {
  std::vector<OrderEdge> edges;
  std::optional<Excuse> excuse;
  uint64_t count = 1;
};

enum class Phase { kRunning, kClosing, kDraining, kJoined, kDestroyed };
enum class StepState { kReady, kQueued, kInvoking, kWaiting, kCompleted };

enum class Transition {
  kCreated,
  kWorkerStarted,
  kClosed,
  kDrainBegan,
  kJoined,
  kWorkerDetached,
  kDestroyed,
  kTaskQueued,  // Of tasks, only the last of each of these three is known.
  kTaskStarted,
  kTaskFinished,
  kStepQueued,
  kStepInvoked,
  kStepReturned,
  kStepCompleted,
};

struct Moment {
  Transition transition = Transition::kCreated;
  std::string name;         // Of the task or the step.
  uint64_t elapsed_us = 0;  // Since the object's creation.
  ActorId actor{};
  std::optional<StackId> stack;
};

struct StepStatus {
  std::string name;
  StepState state = StepState::kReady;
  std::vector<std::string> unmet;  // Prerequisites.
};

struct TrackedObject {
  ProcessId process{};
  Address address{};
  std::string name;
  uint32_t generation = 1;  // It rises when the object is reused.
  Phase phase = Phase::kRunning;
  uint64_t queued = 0;
  uint64_t started = 0;
  uint64_t finished = 0;
  uint64_t pending = 0;  // Queued, and neither started nor dropped.
  std::vector<Moment> timeline;
  std::vector<StepStatus> steps;
  // The rest is known only of the present, not of an event's time.
  bool is_current = false;
  std::vector<ActorId> workers;  // Those that have not exited.
  std::vector<ActorId> runners;  // Inside one of its tasks or steps.
  std::vector<ActorId> waiters;  // For its tasks or one of its steps.
  std::vector<std::string> borrowers;
};

inline uint64_t InFlight(const TrackedObject& object) {
  return object.pending + object.started - object.finished;
}

struct Snapshot {
  Table<ProcessId, Process> processes;
  Table<ActorId, Actor> actors;
  Table<ResourceId, Resource> resources;
  Table<StackId, Stack> stacks;
  Table<ObjectId, TrackedObject> objects;
  std::vector<Incident> incidents;
  std::vector<OrderCycle> order_cycles;
  std::vector<std::string> blind_spots;  // What could not be seen, a sentence each.
};

}  // namespace waitgraph
