// libc's mutexes and rwlocks, which have room for a stamp.
#pragma once

#include <pthread.h>
#include <threads.h>

#include "interpose/core/lock.h"
#include "interpose/platform/libc.h"

namespace waitgraph::shim {

class Mutex {
 public:
  static constexpr ledger::Kind kKind = ledger::Kind::kMutex;
  static constexpr bool kHasOneHolder = true;

  WG_INLINE explicit Mutex(pthread_mutex_t* mutex) : mutex_(mutex) {}

  WG_INLINE pthread_mutex_t* address() const { return mutex_; }
  static constexpr Results results() { return Results::kErrorNumber; }

  // Only if it has one may `marks` and `stamp` be used.
  WG_INLINE bool HasStamp() const { return libc::IsPlain(mutex_); }
  WG_INLINE Marks& marks() const { return *static_cast<Marks*>(libc::SpareWordsOf(mutex_)); }
  WG_INLINE uint64_t& stamp() const { return marks().stamp; }
  static constexpr bool IsOrdinary(uint64_t /*stamp*/) { return true; }

  WG_INLINE ledger::Object Identify(int mode) const {
    if (HasStamp()) return StampedAt(mutex_, kKind, mode, Load(stamp()));
    if (libc::IsProcessShared(mutex_)) mode |= ledger::kProcessShared;
    return ObjectAt(mutex_, kKind, mode, CountedGeneration(mutex_));
  }

  WG_INLINE WaitRequest AsAwaited(int mode) const {
    WaitRequest request{.object = Identify(mode)};
    if (HasStamp() && (Load(stamp()) & kHandedOver) != 0) {
      request.object.kind = ledger::Kind::kSemaphore;  // That is what the program uses it as.
    }
    return request;
  }

  WG_INLINE TakenLock AsTaken(const Recording& recording, int mode) const {
    if (!HasStamp()) return {Identify(mode)};
    if (stamp() == 0) stamp() = NewStamp(recording.thread());
    if ((stamp() & kHandedOver) != 0) return {};
    return {StampedAt(mutex_, kKind, mode, stamp()), &marks()};
  }

  Unheld JudgeRelease(const Recording& recording) const {
    if (IsDestroyed()) return Unheld::kDestroyed;
    if (libc::IsFree(mutex_)) return Unheld::kStray;
    if (!IsAnothers(recording)) return Unheld::kNoNews;
    if (libc::ChecksOwner(mutex_)) return Unheld::kStray;
    if (!HasStamp() || (stamp() & kHandedOver) != 0) return Unheld::kNoNews;
    stamp() |= kHandedOver;
    return Unheld::kHandOver;
  }

  bool IsDestroyed() const { return libc::IsDestroyed(mutex_); }

  // Whether it names an owner, and that is not the calling thread.
  bool IsAnothers(const Recording& recording) const {
    const int32_t owner = libc::OwnerOf(mutex_);
    return owner != 0 && owner != OwnSlot(recording).thread.tid &&
           owner != recording.thread().tid_before_fork;
  }

 private:
  pthread_mutex_t* mutex_;
};

class C11Mutex : public Mutex {
 public:
  explicit C11Mutex(mtx_t* mutex) : Mutex(libc::AsPthread(mutex)) {}

  static constexpr Results results() { return Results::kC11; }
};

// libc keeps no list of readers, so the ledger is the only place that has them.
class Rwlock {
 public:
  static constexpr ledger::Kind kKind = ledger::Kind::kRwlock;
  static constexpr bool kHasOneHolder = false;

  WG_INLINE explicit Rwlock(pthread_rwlock_t* lock) : lock_(lock) {}

  WG_INLINE pthread_rwlock_t* address() const { return lock_; }
  static constexpr Results results() { return Results::kErrorNumber; }

  // Without one, `stamp` stays 0.
  WG_INLINE bool HasStamp() const { return !libc::IsProcessShared(lock_); }
  WG_INLINE uint64_t& stamp() const { return libc::SpareWordOf(lock_); }
  WG_INLINE bool IsOrdinary(uint64_t stamp) const { return stamp != 0 && libc::IsDefault(lock_); }

  ledger::Object Identify(int mode) const {
    if (libc::PrefersWriters(lock_)) mode |= ledger::kPrefersWriters;
    if (HasStamp()) return StampedAt(lock_, kKind, mode, Load(stamp()));
    return ObjectAt(lock_, kKind, mode | ledger::kProcessShared, CountedGeneration(lock_));
  }

  WaitRequest AsAwaited(int mode) const { return {.object = Identify(mode)}; }

  TakenLock AsTaken(const Recording& recording, int mode) const {
    if (HasStamp()) {
      // Several readers may be here at once.
      if (Load(stamp()) == 0) CompareAndSwap(stamp(), 0, NewStamp(recording.thread()));
      if ((Load(stamp()) & kHandedOver) != 0) return {};
    }
    return {Identify(mode)};
  }

  Unheld JudgeRelease(const Recording& /*recording*/) const {
    if (libc::IsFree(lock_)) return Unheld::kStray;
    if (!HasStamp() || Load(stamp()) == 0 || (Load(stamp()) & kHandedOver) != 0)
      return Unheld::kNoNews;
    __atomic_fetch_or(&stamp(), kHandedOver, __ATOMIC_RELAXED);
    return Unheld::kHandOver;
  }

  // libc leaves no trace of that, so the stamp has it, until a constructor zeroes the stamp.
  bool IsDestroyed() const { return HasStamp() && (Load(stamp()) & kDestroyed) != 0; }
  void MarkDestroyed() const {
    if (HasStamp() && Load(stamp()) != 0 && libc::IsFree(lock_)) stamp() |= kDestroyed;
  }

 private:
  static constexpr uint64_t kDestroyed = 1;  // Features flag only mutexes.

  pthread_rwlock_t* lock_;
};

}  // namespace waitgraph::shim
