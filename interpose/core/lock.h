// What the acquire sequence must be told about a family of locks.
#pragma once

#include <threads.h>

#include <cerrno>
#include <concepts>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/stamp.h"
#include "interpose/core/waits.h"

namespace waitgraph::shim {

// How a family's functions say whether they took the lock.
enum class Results : uint8_t {
  kErrorNumber,
  kC11,
  kTruth,  // Anything but 0 if they did. Those that return nothing always do.
};

enum class Outcome { kAcquired, kTimedOut, kFailed };

constexpr int SuccessOf(Results results) { return results == Results::kTruth ? 1 : 0; }

constexpr Outcome OutcomeOf(Results results, int result) {
  static_assert(thrd_success == 0);
  if (results == Results::kTruth) return result != 0 ? Outcome::kAcquired : Outcome::kTimedOut;
  if (result == 0 || result == EOWNERDEAD) return Outcome::kAcquired;
  const int timed_out = results == Results::kC11 ? int{thrd_timedout} : ETIMEDOUT;
  return result == timed_out ? Outcome::kTimedOut : Outcome::kFailed;
}

// A lock that the thread has just taken.
struct TakenLock {
  ledger::Object object;  // Its kind is kNone if holding it proves nothing.
  Marks* marks = nullptr;
};

// What a release turns out to be, when the thread has no hold on the lock.
enum class Unheld {
  kNoNews,
  kStray,  // It frees nothing, so what is known of the lock stays true.
  kHandOver,
  kDestroyed,
};

// A small value that stands for one lock. Most families need only an OpaqueLock.
template <typename T>
concept Lock = requires(const T lock, const Recording& recording, int mode) {
  { lock.address() } -> std::convertible_to<const volatile void*>;
  { lock.results() } -> std::same_as<Results>;
  // How to record it as it is now, as something that is waited for, and once it has been taken.
  { lock.Identify(mode) } -> std::same_as<ledger::Object>;
  { lock.AsAwaited(mode) } -> std::same_as<WaitRequest>;
  { lock.AsTaken(recording, mode) } -> std::same_as<TakenLock>;
  // The thread is releasing it with no hold on it. A lock with a stamp notes a hand-over there.
  { lock.JudgeRelease(recording) } -> std::same_as<Unheld>;
  { lock.IsDestroyed() } -> std::same_as<bool>;
};

// A lock whose stamp tells the fast path all that it needs.
template <typename T>
concept StampedLock = Lock<T> && requires(const T lock, uint64_t stamp) {
  { T::kKind } -> std::convertible_to<ledger::Kind>;
  { T::kHasOneHolder } -> std::convertible_to<bool>;  // So the holder can simply write its stamp.
  { lock.HasStamp() } -> std::same_as<bool>;
  { lock.stamp() } -> std::same_as<uint64_t&>;
  { lock.IsOrdinary(stamp) } -> std::same_as<bool>;
};

}  // namespace waitgraph::shim
