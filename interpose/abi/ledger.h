// The ledger: the whole contract between the shim, which writes it, and everything that reads it.
//
// A ledger is a set of chunks in one process, which follow each other in one or more sparse memfds.
// Records link to each other by their address in that process, so one reader serves the monitor's
// mappings, a live process and a core file.
//
// Without a new version, a record that RecordSizes lists can gain fields at its end, where 0 means
// that an earlier shim did not record them; and kinds and types of log entry can be added. Any
// other change needs a new kVersion, and an upgrade from the old one in
// libwaitgraph/ledger/versions.cc.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/abi/incident_kinds.h"
#include "interpose/abi/kinds.h"

namespace waitgraph::ledger {

using Pointer = uint64_t;  // An address in the recorded process.

inline constexpr uint64_t kMagic = 0x52'47'44'45'4c'47'57'7f;  // "\x7fWGLEDGR"
inline constexpr uint32_t kVersion = 2;
inline constexpr char kChunkName[] = "waitgraph-ledger";

struct ThreadName {
  uint32_t serial;  // Counts from 1 and, unlike a tid, is never reused.
  int32_t tid;
  char name[16];
};

// --- Call sites ---

inline constexpr size_t kTrailWords = 8;

enum class Trail : uint64_t {
  kNone,
  kReturnAddresses,  // From frame pointers, ending at 0. Garbage where the code keeps none.
  kStackWords,       // The words at the stack pointer.
  kLargeFrame,       // Those words would not reach a return address, so they were not copied.
};

// With the id of a saved site, it replaces a held lock's pc once that code has been unloaded.
inline constexpr Pointer kSavedInstead = Pointer{1} << 60;

struct Site {
  Pointer pc;
  uint64_t sp_and_trail;  // The stack pointer, with a Trail in its low bits.
  Pointer fp;
  uint64_t trail[kTrailWords];

  Pointer sp() const { return sp_and_trail & ~uint64_t{7}; }
  Trail trail_kind() const { return static_cast<Trail>(sp_and_trail & 7); }
  bool is_saved_instead() const { return pc >> 32 == kSavedInstead >> 32; }
};

// Added to a site's id where its stack was saved on an earlier occasion, whose callers may differ.
inline constexpr uint32_t kRepeatedSite = 1U << 31;
// Added where a task saved it on another thread than the one with which it is given.
inline constexpr uint32_t kOtherThreadsSite = 1U << 30;

// A site that is kept for good. `slice_size` bytes of stack, from its sp, follow it.
struct SavedSite {
  Pointer next;
  uint32_t id;  // Counts from 1.
  uint32_t slice_size;
  uint32_t origin;  // The site at which the main thread started this one or its ancestor, or 0.
  uint32_t reserved;
  Site site;
};

// A loaded ELF file. Its path follows it.
struct Module {
  Pointer next;
  Pointer start;
  Pointer end;
  Pointer text_start;
  Pointer text_end;
  uint64_t bias;
  uint32_t first_site;  // Sites with a lower id belong to whatever was at these addresses before.
  uint16_t path_size;
  uint16_t build_id_size;
  uint8_t build_id[32];
};

// --- What threads hold and wait for ---

using Kind = ResourceKind;

// Bits of Object::mode.
inline constexpr uint8_t kShared = 1;
inline constexpr uint8_t kGivesUp = 2;  // A try-lock, or a call with a timeout.
inline constexpr uint8_t kPrefersWriters = 4;
inline constexpr uint8_t kProcessShared = 8;
inline constexpr uint8_t kRoutinePost = 128;  // Of a wait's target: see call_rules.h.

enum class HoldState : uint8_t {
  kFree,  // Ends the list.
  kHeld,
  kSuspended,  // Let go inside a condition wait.
  kReleased,
};

// A lock, queue or anything else, as one thread uses it.
struct Object {
  Pointer address;
  uint32_t generation;  // Tells it from earlier objects at the address. 0 if that cannot be told.
  Kind kind;
  uint8_t mode;
  HoldState state;  // In a Hold only.
  uint8_t scratch;  // The shim's own.
};

inline bool IsSameObject(const Object& one, const Object& other) {
  return one.address == other.address && one.generation == other.generation;
}

struct Hold {
  Object lock;
  uint64_t chain;  // The shim's own.
  Site site;
};

inline constexpr size_t kMaxTargets = 3;

struct Wait {
  Object object;
  // The mutex that a condition wait needs back. For another bare wait, the last one let go before
  // it.
  Object mutex;
  Object targets[kMaxTargets];  // Queues that the thread posted to just before.
  uint64_t token;               // Names this wait among the thread's, and survives a retry.
  uint64_t since_ms;            // CLOCK_MONOTONIC.
  uint32_t retries;             // How often it timed out and was made again.
  uint32_t is_scope;            // It encloses code that blocks by other means.
  Site site;
};

// A queue or executor whose tasks a thread runs.
struct ServedQueue {
  Object queue;
  Pointer condvar;  // The shim's own, as is the rest.
  Pointer take_sp;
  uint32_t parks;
  uint32_t depth;
};

enum class SlotState : uint32_t {
  kFree,
  kStarting,
  kRunning,
  kExiting,  // Its last destructors may still be running.
  kLostInFork,
};

inline constexpr size_t kMaxNestedWaits = 6;
inline constexpr size_t kMaxServedQueues = 6;
inline constexpr size_t kMaxVisits = 8;

// A task of a tracked object, or an invocation of a step, that a thread is inside.
struct Visit {
  Object subject;
  Pointer handle;  // The shim's own, as is the rest.
  Pointer pc;
  uint32_t generation;
  uint32_t wait_level;
};

// The wait that is furthest out on a thread's stack, of those that it has been woken from.
struct OutermostWait {
  Pointer address;
  Pointer mutex;  // Of a condition wait.
  Pointer sp;
};

// Written by its own thread only, once that runs.
struct Slot {
  Pointer next;
  SlotState state;
  uint32_t wait_depth;  // May pass kMaxNestedWaits; deeper waits are not recorded.
  uint64_t sequence;    // Changes whenever a wait begins or ends.
  ThreadName thread;
  Pointer handle;  // pthread_t
  Pointer holds;   // Hold[hold_capacity]
  uint64_t hold_capacity;
  Pointer first_log_block;
  ServedQueue served[kMaxServedQueues];
  Wait waits[kMaxNestedWaits];
  Object task;           // The innermost one that it runs.
  Object owner;          // The tracked object whose worker it is.
  uint64_t visit_depth;  // May pass kMaxVisits; deeper ones are not recorded.
  Visit visits[kMaxVisits];
  // A robust mutex that the thread holds all its life, so that the kernel marks its death.
  uint64_t life[6];
  uint32_t idle_sites[kMaxServedQueues];  // For each of `served`: where it first idled on it, or 0.
  OutermostWait outermost_wait;
};

// For the first word of Slot::life. The bit is FUTEX_OWNER_DIED.
inline bool HasDied(uint64_t life_word) { return (life_word & 0x4000'0000) != 0; }

// --- Labels and incidents ---

inline constexpr size_t kLabelSize = 64;
inline constexpr int32_t kNoLayer = INT32_MIN;

struct LabelText {
  char text[kLabelSize];
};

enum class QueueWidth : uint32_t { kUnknown, kSerial, kConcurrent };

// What annotations, or the creation of a dispatch queue, said about an address.
struct Label {
  Pointer next;
  Pointer address;
  uint32_t generation;
  int32_t layer;
  uint32_t is_executor;
  QueueWidth queue_width;
  LabelText name;
  // Of a declared executor.
  uint32_t servers;
  uint32_t has_been_served;
  ThreadName last_server;  // Its creator, until it has been served.
};

// Nothing runs its tasks, though something did.
inline bool HasStopped(const Label& label, uint32_t generation) {
  return label.is_executor == 0 || label.generation != generation ||
         (label.servers == 0 && label.has_been_served != 0);
}

struct NamedObject {
  Object object;
  uint32_t site;        // Where it was taken, or idled on: a SavedSite id, or 0.
  uint32_t other_site;  // Where the other thread took it too, or 0.
  int32_t layer;
  uint32_t reserved;
  LabelText name;
  LabelText lock_class;
};

// One occurrence of an incident between services, as the hashes that match it with others.
struct Trace {
  uint64_t served;  // The request that was being served, or 0.
  uint64_t called;
  uint64_t pair;  // Two locks of one class. The low bit tells their order.
  uint64_t ms;    // A call's deadline, or how long after the request began a lock was released.
};

inline constexpr size_t kTraces = 512;

// Something that happened, once for each place. `held_count` parties follow it.
struct Incident {
  Pointer next;
  IncidentKind type;
  uint32_t site;
  uint64_t count;
  ThreadName thread;
  ThreadName other;    // The thread that was joined, or that completed the call.
  NamedObject origin;  // The executor whose task the thread was running.
  NamedObject target;
  LabelText text;
  uint32_t held_count;
  uint32_t variants;  // The shim's own.
  // Tracked[copy_count], as they were at the time. The subjects come first, and then the objects
  // and steps that complete their timelines.
  Pointer copies;
  uint32_t copy_count;
  uint32_t subject_count;
  Pointer traces;  // A ring of kTraces.
  uint64_t trace_count;
  uint64_t actual_ms;  // Of the first occurrence: a time, and the limit that it passed.
  uint64_t limit_ms;
};

// --- Tracked objects and their teardown steps ---

struct Moment {
  uint64_t time_us;  // CLOCK_MONOTONIC. 0 if it has not happened.
  uint32_t site;
  uint32_t reserved;
  ThreadName thread;
};

// Positions in Tracked::moments. Those from kCompletion on also serve steps.
enum MomentIndex : size_t {
  kCreation,
  kAdoption,
  kClosing,
  kDraining,
  kJoining,
  kDetaching,
  kDestruction,
  kCompletion,
  kLastQueued,
  kLastStarted,
  kLastFinished,
  kMomentCount,
};

enum class Phase : uint32_t { kRunning, kClosing, kDraining, kJoined, kDestroyed };

enum class DependencyType : uint32_t { kComesAfter, kBorrows, kIsPartOf };

// It is in a list of each of the two records.
struct Dependency {
  Pointer from;
  Pointer to;
  Pointer next_out;
  Pointer next_in;
  DependencyType type;
  uint32_t reserved;
};

// An object or a step. Records are used again, so memory does not grow with their number over time.
struct Tracked {
  Pointer next;
  Object self;  // Its kind is kNone while the record is unused.
  Pointer handle;
  Object owner;      // Of a step.
  Object executor;   // Where a step must run.
  Object queued_on;  // Of everything that is queued. Its kind is kNone for the object's workers.
  Pointer first_out;
  Pointer first_in;
  uint64_t queued;  // Counts over its life. For a step, of invocations.
  uint64_t started;
  uint64_t finished;
  uint64_t pending;  // Queued, and neither started nor dropped.
  uint32_t reuses;
  Phase phase;
  uint32_t has_mixed_queues;  // `queued_on` is not true of everything that is pending.
  uint32_t is_async;
  LabelText name;
  char task_names[3][32];  // For kLastQueued, kLastStarted and kLastFinished.
  Moment moments[kMomentCount];
};

inline bool HasHappened(const Tracked& record, MomentIndex moment) {
  return record.moments[moment].time_us != 0;
}

// --- Tasks, and what tasks and threads have declared that they hold or await ---

struct Task {
  Object self;  // Its kind is kNone while the record is unused.
  Object executor;
  uint32_t thread;    // The serial of the one that runs it. 0 while it is suspended.
  uint32_t site;      // Where it was suspended.
  uint64_t since_us;  // Both change whenever it is resumed or suspended.
  uint64_t token;
  LabelText name;
};

enum class Role : uint32_t { kNone, kWaits, kHolds, kServes };

// A connection to PostgreSQL is a claim of whoever used it last, and kWaits while that is in libpq.
struct Claim {
  Pointer next;
  uint64_t token;  // Changes with anything below but `expiry_us`.
  Role role;
  uint32_t thread;  // The serial of its actor, unless that is `task`. With neither, it is gone.
  Object task;
  Object subject;
  uint32_t site;
  uint32_t limit_ms;  // Its lease, timeout or deadline, or 0.
  uint64_t since_us;
  uint64_t expiry_us;
  LabelText name;      // Of a lock, a request or a database.
  LabelText detail;    // A lock's class, or the service that is called.
  uint64_t staked_by;  // The serial of the thread that was at `site`.
};

// Its site, to be shown with the thread that has this serial.
inline uint32_t SiteFor(uint32_t thread, const Claim& claim) {
  const bool is_others = claim.site != 0 && claim.staked_by != 0 && claim.staked_by != thread;
  return is_others ? claim.site | kOtherThreadsSite : claim.site;
}

// The last wake-up sent to an address. Addresses share cells.
struct Wake {
  Pointer address;
  ThreadName thread;
  Pointer handle;
  Object queue;  // Where the waker's task came from.
  uint32_t ticket;
  uint32_t had_waiters;
  uint64_t checksum;  // Of a cell that is not being written: see WakeChecksum.
  Site site;
};

inline uint64_t WakeChecksum(const Wake& wake) {
  uint64_t sum = wake.address + wake.thread.serial + wake.queue.address * 3 + wake.ticket +
                 wake.site.pc * 5 + wake.site.sp_and_trail * 7;
  for (const uint64_t word : wake.site.trail) sum += word;
  return sum;
}

inline constexpr size_t kWakeCells = 128;
inline size_t WakeCell(Pointer address) { return (address * 0x9e3779b97f4a7c15) >> 57; }

// What these count is in signallers.h.
inline constexpr size_t kSignallerBuckets = 1024;
inline constexpr size_t kSharedSignalled = 16;

struct FormerServer {
  Object queue;
  ThreadName thread;
};

inline constexpr size_t kFormerServers = 32;
inline constexpr size_t kHandedOverLocks = 64;
inline constexpr size_t kMoreHandedOverLocks = 16384;

constexpr uint64_t BitOfKind(Kind kind) { return uint64_t{1} << static_cast<unsigned>(kind) % 64; }

// How a program was started. The working directory and each argument follow it, with their
// terminators. It serves only to name the test that a finding came from.
struct Command {
  uint64_t size;
};

inline constexpr size_t kMaxCommandSize = 4096;

// Why the shim recorded less than it could have, as bits of Root::gaps.
enum class Gap : uint64_t {
  kSandboxed = 1 << 0,    // The program's seccomp filter forbids a call that was needed.
  kInterrupted = 1 << 1,  // A signal handler jumped out of the shim.
  kUnlistedModules = 1 << 2,
  kForgottenHolders = 1 << 3,
  kMissingFunction = 1 << 4,  // A wrapper found nothing to call.
  kUnknownLibrary = 1 << 5,   // Only some of its lock functions are wrapped, so all are left alone.
};

// Follows the header of the first chunk.
struct Root {
  Pointer slots;  // Linked lists, newest first.
  Pointer modules;
  Pointer sites;
  Pointer labels;
  Pointer incidents;
  Pointer tracked;
  Pointer claims;
  Pointer command;  // 0 in a forked child.
  int64_t parent_pid;
  uint64_t queued_steps;
  uint64_t dropped;     // Records that found no room.
  uint32_t has_forked;  // A child may be about to register.
  uint32_t former_server_count;
  // Past the room for them, no recorded owner can be trusted, unless `untrusted_kinds` says which.
  uint64_t handed_over_count;
  Object handed_over[kHandedOverLocks];  // Locks that one thread took and another released.
  FormerServer former_servers[kFormerServers];
  Wake wakes[kWakeCells];
  uint64_t gaps;
  // When ITIMER_REAL last expires, by CLOCK_MONOTONIC. 0 if it is unarmed, all ones if it repeats.
  uint64_t last_alarm_ms;
  Pointer more_handed_over;  // Object[kMoreHandedOverLocks], once `handed_over` is full.
  uint32_t former_idle_sites[kFormerServers];  // For each of `former_servers`, as in a Slot.
  Pointer signallers[kSignallerBuckets];       // Each a SignallerBucket, or 0.
  // A ring of the process-shared objects that it has signalled or waited on.
  Pointer shared_signalled[kSharedSignalled];
  uint32_t shared_signalled_count;
  uint32_t is_exiting;   // Of its own accord. Kept only once it has used one of those.
  Pointer lost_threads;  // LostThread[lost_thread_count]
  uint32_t lost_thread_count;
  uint32_t fork_site;        // Kept only with lost threads.
  uint64_t untrusted_kinds;  // Each BitOfKind that has had too many hand-overs.
  uint64_t kinds_with_hidden_lifetimes;
};

// --- The log: each thread's lock orders, as a stream that the monitor consumes ---

enum class LogType : uint8_t {
  kBegin = 1,  // The slot now belongs to thread `generation`.
  kCreated,    // It started thread `generation`.
  kJoined,     // It joined thread `generation`.
  kEnd,        // Its tid was `generation`, and the next entry is its name.
  kHolds,      // Its held locks are the first `depth` of those logged, and this one.
  kAcquires,   // The same, and it took this one just now.
  // The same, and it may do so again unlogged, until it next starts or joins a thread.
  kKeepsAcquiring,
  kGone,    // Thread `generation` logs nothing more.
  kPooled,  // Thread `generation` idles where another does.
  // These are SequenceEntries.
  kCut,      // It has only ended a segment.
  kAwaited,  // It had to wait for the first `segments` of `source`, as `channel` told in `turn`.
  kRival,    // It began `turn` of `channel`, by signalling where another thread had.
  kInitialised,  // It ran initialiser `source`, since the end of its first `segments`.
};

// A thread's life is cut into segments, each of which one of these ends.
constexpr bool EndsSegment(LogType type) {
  return type == LogType::kCreated || type == LogType::kJoined || type == LogType::kCut ||
         type == LogType::kAwaited || type == LogType::kInitialised;
}

inline constexpr uint32_t kMaxLogDepth = (1U << 13) - 1;
inline constexpr uint32_t kMaxLogSite = (1U << 21) - 1;
inline constexpr uint8_t kLoggedModes = kShared | kGivesUp | kPrefersWriters;

// Short-lived mutexes are often first taken at one place, under the same locks. Such mutexes get
// their generations from a batch, and one kAcquires at address 0, with the batch's first
// generation, stands for the first acquisition of each.
inline constexpr uint32_t kFirstBatchGeneration = 1U << 31;
inline constexpr uint32_t kBatchSize = 1024;

struct LogEntry {
  uint64_t address : 48;
  uint64_t depth : 13;
  uint64_t mode : 3;
  uint32_t generation;
  uint32_t site : 21;
  uint32_t kind : kKindBits;
  uint32_t type : 4;
};

constexpr LogEntry ThreadEntry(LogType type, uint32_t number) {
  return {.generation = number, .type = static_cast<uint32_t>(type) & 0xf};
}

// A channel is one life of a semaphore, a condition variable or the like. A turn is a run of its
// signals that one thread gives.
struct SequenceEntry {
  uint32_t channel;  // 0 for what is signalled only once.
  uint32_t segments;
  uint32_t source;  // A thread's serial, or an initialiser's number.
  uint32_t turn : 28;
  uint32_t type : 4;
};

inline constexpr uint32_t kFirstInitialiser = 1U << 31;
inline constexpr uint32_t kUsedAsLock = (1U << 28) - 1;  // A turn: the channel orders nothing.

inline LogEntry AsLogEntry(LogType type, SequenceEntry entry) {
  entry.type = static_cast<uint32_t>(type) & 0xf;
  return __builtin_bit_cast(LogEntry, entry);
}

// kinds.h asserts that every kind fits. A site that does not becomes unknown, never another one.
constexpr LogEntry LockEntry(LogType type, const Object& lock, size_t depth, uint32_t site) {
  site &= ~kRepeatedSite;
  return {.address = lock.address & 0xffff'ffff'ffff,
          .depth = depth & kMaxLogDepth,
          .mode = uint64_t{lock.mode} & kLoggedModes,
          .generation = lock.generation,
          .site = (site <= kMaxLogSite ? site : 0) & kMaxLogSite,
          .kind = static_cast<uint32_t>(lock.kind) & ((1U << kKindBits) - 1),
          .type = static_cast<uint32_t>(type) & 0xf};
}

// `capacity` entries follow it.
struct LogBlock {
  // The monitor writes nothing else in a ledger. It may empty the pages of a block that it has
  // consumed, and the shim may use one again.
  enum State : uint64_t { kInUse, kConsumed, kBeingEmptied };

  Pointer next;  // Set once the block takes no more entries.
  uint32_t capacity;
  uint32_t count;
  State state;
  uint64_t reserved;
};

// --- Chunks ---

// As the shim that wrote the ledger has them.
struct RecordSizes {
  uint32_t root = sizeof(Root);
  uint32_t slot = sizeof(Slot);
  uint32_t hold = sizeof(Hold);
  uint32_t saved_site = sizeof(SavedSite);
  uint32_t module = sizeof(Module);
  uint32_t label = sizeof(Label);
  uint32_t incident = sizeof(Incident);
  uint32_t named_object = sizeof(NamedObject);
  uint32_t tracked = sizeof(Tracked);
  uint32_t task = sizeof(Task);
  uint32_t claim = sizeof(Claim);
  uint32_t command = sizeof(Command);
  uint32_t for_new_records[6] = {};
};

// All but `sizes` keeps its place in every version.
struct ChunkHeader {
  uint64_t magic;  // Written last.
  uint32_t version;
  int32_t pid;  // In the process's own PID namespace.
  Pointer base;
  uint64_t size;
  Pointer root;
  uint64_t nonce;  // Tells this ledger from the one that the pid had before an exec.
  uint64_t used;
  RecordSizes sizes;
};

inline constexpr size_t kRootOffset = sizeof(ChunkHeader);

static_assert(sizeof(ChunkHeader) == 128, "records start on a cache line");
static_assert(sizeof(Object) == 16 && sizeof(LogEntry) == 16 && sizeof(Hold) == 112);

}  // namespace waitgraph::ledger
