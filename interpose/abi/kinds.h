// Every kind of thing that can be held or awaited, a row each, for the shim and all readers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waitgraph {
namespace kind_traits {

enum : uint32_t {
  kLock = 1 << 0,      // One actor at a time, or a set of readers, holds it.
  kInMemory = 1 << 1,  // Its address is one. For the others it is just a number.
  kGlobal = 1 << 2,    // It is one thing for every process and host that names it.
  kQuoted = 1 << 3,    // Its name is often a phrase.
  kWork = 1 << 4,      // It is the end of declared work, which may be queued on an executor.
  kSession = 1 << 5,   // Its address is a backend's pid, and its name the database.

  // How the shim records it, if it does.
  kRecorded = 1 << 8,
  kHeld = 1 << 9,       // In its holder's slot.
  kRunsOnce = 1 << 10,  // It gives live edges only, and counts as a held lock in no warning.
  kBare = 1 << 11,      // A wait that may stand for a call, or for the library call around it.
  kClaimed = 1 << 12,   // In a Claim.

  kSeenLock = kLock | kInMemory,
  kWrappedLock = kSeenLock | kRecorded | kHeld,
  kWrappedWait = kInMemory | kRecorded | kBare,
  kDeclared = kRecorded | kClaimed,
};

}  // namespace kind_traits

// KIND(enumerator, code in a ledger, name in a saved report, noun, traits). Codes and saved names
// are released, so they never change; the order of the rows means nothing.
// ALIAS(enumerator, code, the kind that it is in a snapshot, traits) is found only in ledgers.
// clang-format off
#define WAITGRAPH_RESOURCE_KINDS(KIND, ALIAS) \
  KIND(kMutex, 1, "mutex", "mutex", kWrappedLock) \
  KIND(kRwlock, 2, "rwlock", "rwlock", kWrappedLock) \
  KIND(kSpinlock, 3, "spinlock", "spinlock", kWrappedLock) \
  KIND(kOnce, 4, "once", "once flag", kWrappedLock | kRunsOnce) \
  KIND(kStaticGuard, 5, "static-guard", "the initialisation of static", kWrappedLock | kRunsOnce) \
  KIND(kCustomLock, 6, "custom-lock", "lock", kWrappedLock) \
  KIND(kGlibMutex, 7, "glib-mutex", "GMutex", kWrappedLock) \
  KIND(kQtMutex, 8, "qt-mutex", "QMutex", kWrappedLock) \
  KIND(kQtRwlock, 9, "qt-rwlock", "QReadWriteLock", kWrappedLock) \
  KIND(kAbslMutex, 10, "absl-mutex", "absl::Mutex", kWrappedLock) \
  KIND(kOpenMpLock, 11, "openmp-lock", "OpenMP lock", kWrappedLock) \
  KIND(kDispatchQueue, 12, "dispatch-queue", "dispatch queue", kWrappedLock) \
  KIND(kMuslMutex, 20, "musl-mutex", "mutex", kSeenLock) \
  KIND(kRustMutex, 13, "rust-mutex", "Rust Mutex", kSeenLock) \
  KIND(kRustRwlock, 14, "rust-rwlock", "Rust RwLock", kSeenLock) \
  KIND(kGil, 15, "gil", "Python's GIL", kSeenLock) \
  KIND(kPythonLock, 29, "python-lock", "Python Lock", kSeenLock) \
  KIND(kPythonRlock, 28, "python-rlock", "Python RLock", kSeenLock) \
  /* A threading.Condition, or the Event, Queue or Future that is built on it. */ \
  KIND(kPythonCondition, 47, "python-condition", "Python", kInMemory) \
  KIND(kLoaderLock, 16, "loader-lock", "the dynamic loader's lock", kSeenLock) \
  KIND(kStreamLock, 17, "stream-lock", "the stdio FILE lock", kSeenLock) \
  KIND(kDatabaseLock, 18, "database-lock", "the database lock on", kLock) \
  KIND(kFileLock, 19, "file-lock", "the lock on file", kLock) \
  KIND(kAllocatorLock, 44, "allocator-lock", "the allocator's lock", kSeenLock) \
  KIND(kLibcLock, 45, "libc-lock", "libc's internal lock", kSeenLock) \
  KIND(kCondvar, 32, "condvar", "condition variable", kWrappedWait) \
  KIND(kSemaphore, 33, "semaphore", "semaphore", kWrappedWait) \
  KIND(kBarrier, 34, "barrier", "barrier", kWrappedWait) \
  KIND(kFutex, 35, "futex", "futex", kWrappedWait) \
  /* What pthread_cond_destroy waits for. */ \
  KIND(kCondvarWaiters, 36, "condvar-waiters", "the waiters to leave condition variable", kInMemory | kRecorded) \
  KIND(kFuture, 37, "future", "future", kInMemory) \
  KIND(kDispatchGroup, 38, "dispatch-group", "dispatch group", kInMemory) \
  KIND(kPipeData, 48, "pipe-data", "data in empty", 0) \
  KIND(kPipeRoom, 49, "pipe-room", "room in full", 0) \
  KIND(kSocketData, 50, "socket-data", "data on", 0) \
  KIND(kSocketRoom, 51, "socket-room", "room in full", 0) \
  /* In a ledger, the address of these two is a thread's serial. The second is its event loop. */ \
  KIND(kThreadExit, 64, "thread-exit", "the exit of", kRecorded) \
  ALIAS(kThreadLoop, 65, kExecutor, kRecorded) \
  /* In a ledger it is annotated, and a Label with the same address describes it. */ \
  KIND(kExecutor, 66, "executor", "executor", kInMemory | kRecorded) \
  /* Inferred. The address is its mutex or GLib main context, or its eventfd plus 1. */ \
  ALIAS(kQueue, 67, kExecutor, kRecorded) \
  KIND(kProcessExit, 68, "process-exit", "the exit of", 0) \
  /* What a process needs in order to do anything. */ \
  KIND(kAnyThread, 69, "any-thread", "any thread of", 0) \
  /* What a library's blocking call waits for. Its name says that in words. */ \
  KIND(kLibraryCall, 75, "library-call", "library call", 0) \
  /* In a ledger, the address of these two is that of a Tracked. */ \
  ALIAS(kTrackedObject, 80, kDrain, kRecorded) \
  KIND(kStep, 81, "step", "step", kRecorded | kQuoted | kWork) \
  /* A tracked object as what an incident is about, and the end of all of its tasks. */ \
  KIND(kObject, 82, "object", "object", kQuoted) \
  KIND(kDrain, 83, "drain", "the tasks of object", kQuoted | kWork) \
  /* In a ledger, the address is that of a Task, and the generation is its number. */ \
  KIND(kTask, 96, "task", "task", kDeclared | kQuoted | kWork) \
  KIND(kAsyncLock, 97, "async-lock", "async lock", kDeclared | kSeenLock) \
  /* The address is a hash of its name or, in an incident, of its class. */ \
  KIND(kNamedLock, 98, "named-lock", "named lock", kDeclared | kLock | kGlobal) \
  /* The address is a hash of the request's id. */ \
  KIND(kRemoteCall, 99, "remote-call", "service", kDeclared | kGlobal) \
  KIND(kSessionReply, 100, "session-reply", "the reply of session", kDeclared | kGlobal | kSession) \
  KIND(kSessionClient, 101, "session-client", "the next statement of session", kGlobal | kSession)
// clang-format on

enum class ResourceKind : uint8_t {
  kNone = 0,
#define WAITGRAPH_ENUMERATOR(enumerator, code, ...) enumerator = (code),
  WAITGRAPH_RESOURCE_KINDS(WAITGRAPH_ENUMERATOR, WAITGRAPH_ENUMERATOR)
#undef WAITGRAPH_ENUMERATOR
};

// The order log has this many bits for a code.
inline constexpr int kKindBits = 7;

struct ResourceKindRow {
  ResourceKind value;
  std::string_view name;
  std::string_view noun;
};

// Those that a snapshot can hold.
inline constexpr std::array kResourceKinds = {
#define WAITGRAPH_ROW(enumerator, code, name, noun, traits) \
  ResourceKindRow{ResourceKind::enumerator, name, noun},
#define WAITGRAPH_NO_ROW(...)
    WAITGRAPH_RESOURCE_KINDS(WAITGRAPH_ROW, WAITGRAPH_NO_ROW)
#undef WAITGRAPH_ROW
};

// 0 for a code that has no row. Two rows with one code do not compile.
constexpr uint32_t TraitsOf(ResourceKind kind) {
  using namespace kind_traits;
  switch (kind) {
#define WAITGRAPH_CASE(enumerator, code, traits)                     \
  case ResourceKind::enumerator:                                     \
    static_assert((code) < 1 << kKindBits, "too large for the log"); \
    return traits;
#define WAITGRAPH_KIND(enumerator, code, name, noun, traits) \
  WAITGRAPH_CASE(enumerator, code, traits)
#define WAITGRAPH_ALIAS(enumerator, code, shown, traits) WAITGRAPH_CASE(enumerator, code, traits)
    WAITGRAPH_RESOURCE_KINDS(WAITGRAPH_KIND, WAITGRAPH_ALIAS)  // NOLINT(bugprone-branch-clone)
#undef WAITGRAPH_ALIAS
#undef WAITGRAPH_KIND
#undef WAITGRAPH_CASE
    default:
      return 0;
  }
}

constexpr ResourceKind WithoutAlias(ResourceKind kind) {
#define WAITGRAPH_ALIAS(enumerator, code, shown, traits) \
  if (kind == ResourceKind::enumerator) return ResourceKind::shown;
  WAITGRAPH_RESOURCE_KINDS(WAITGRAPH_NO_ROW, WAITGRAPH_ALIAS)
#undef WAITGRAPH_ALIAS
#undef WAITGRAPH_NO_ROW
  return kind;
}

// The codes that have a trait, as a bit each, so that the shim's fast path needs no table.
template <uint32_t kTrait>
constexpr bool HasTrait(ResourceKind kind) {
  constexpr auto kBits = [] {
    std::array<uint64_t, 2> bits{};
    for (unsigned code = 0; code < 1U << kKindBits; ++code) {
      if ((TraitsOf(static_cast<ResourceKind>(code)) & kTrait) != 0) {
        bits[code / 64] |= uint64_t{1} << code % 64;
      }
    }
    return bits;
  }();
  const auto code = static_cast<unsigned>(kind);
  if (code < 64) return (std::get<0>(kBits) >> code & 1) != 0;
  return code < 128 && (std::get<1>(kBits) >> (code - 64) & 1) != 0;
}

constexpr bool IsLock(ResourceKind kind) { return HasTrait<kind_traits::kLock>(kind); }
constexpr bool IsInMemory(ResourceKind kind) { return HasTrait<kind_traits::kInMemory>(kind); }
constexpr bool IsGlobal(ResourceKind kind) { return HasTrait<kind_traits::kGlobal>(kind); }
constexpr bool IsQuoted(ResourceKind kind) { return HasTrait<kind_traits::kQuoted>(kind); }
constexpr bool IsWork(ResourceKind kind) { return HasTrait<kind_traits::kWork>(kind); }
constexpr bool IsSession(ResourceKind kind) { return HasTrait<kind_traits::kSession>(kind); }
constexpr bool IsRecorded(ResourceKind kind) { return HasTrait<kind_traits::kRecorded>(kind); }
constexpr bool HasOwner(ResourceKind kind) { return HasTrait<kind_traits::kHeld>(kind); }
constexpr bool RunsOnce(ResourceKind kind) { return HasTrait<kind_traits::kRunsOnce>(kind); }
constexpr bool IsBareWait(ResourceKind kind) { return HasTrait<kind_traits::kBare>(kind); }
constexpr bool IsClaimed(ResourceKind kind) { return HasTrait<kind_traits::kClaimed>(kind); }

}  // namespace waitgraph
