// See abseil.cc. Functions that return nothing are given a result that their callers ignore.

constinit LibraryCheck library{.anchor = WG_ABSL "5Mutex6UnlockEv",
                               .classes = {WG_ABSL "5Mutex", WG_ABSL "7CondVar"},
                               .internal_suffix = "Common"};
constexpr LockFamily kAbsl{.kind = ledger::Kind::kAbslMutex, .library = &library};

WG_WRAP_LOCK(Lock, WG_ABSL "5Mutex4LockEv", kAbsl, 0)
WG_WRAP_LOCK(ReaderLock, WG_ABSL "5Mutex10ReaderLockEv", kAbsl, ledger::kShared)
WG_WRAP_TRY_LOCK(bool, TryLock, WG_ABSL "5Mutex7TryLockEv", kAbsl, 0)
WG_WRAP_TRY_LOCK(bool, ReaderTryLock, WG_ABSL "5Mutex13ReaderTryLockEv", kAbsl, ledger::kShared)
WG_WRAP_UNLOCK(Unlock, WG_ABSL "5Mutex6UnlockEv", kAbsl)
WG_WRAP_UNLOCK(ReaderUnlock, WG_ABSL "5Mutex12ReaderUnlockEv", kAbsl)
WG_WRAP_DESTROY(Destroy, WG_ABSL "5MutexD1Ev", kAbsl)
WG_WRAP_RELEASE

#define WG_LOCK_WHEN(Name, symbol, mode)                                              \
  WG_WRAP(bool, Name, WG_ABSL symbol, (void* lock, void* condition, TwoWords time)) { \
    return LockWhen(kAbsl, real_##Name, mode, ThisCaller(), lock, condition, time);   \
  }
WG_LOCK_WHEN(When, "5Mutex8LockWhenERKNS0_9ConditionE", 0)
WG_LOCK_WHEN(WhenFor, "5Mutex19LockWhenWithTimeoutERKNS0_9ConditionENS0_8DurationE", 0)
WG_LOCK_WHEN(WhenUntil, "5Mutex20LockWhenWithDeadlineERKNS0_9ConditionENS0_4TimeE", 0)
WG_LOCK_WHEN(ReadWhen, "5Mutex14ReaderLockWhenERKNS0_9ConditionE", ledger::kShared)
WG_LOCK_WHEN(ReadWhenFor, "5Mutex25ReaderLockWhenWithTimeoutERKNS0_9ConditionENS0_8DurationE",
             ledger::kShared)
WG_LOCK_WHEN(ReadWhenUntil, "5Mutex26ReaderLockWhenWithDeadlineERKNS0_9ConditionENS0_4TimeE",
             ledger::kShared)
#undef WG_LOCK_WHEN

WG_WAIT(Await, "5Mutex5AwaitERKNS0_9ConditionE", self, self)
WG_WAIT(AwaitFor, "5Mutex16AwaitWithTimeoutERKNS0_9ConditionENS0_8DurationE", self, self)
WG_WAIT(AwaitUntil, "5Mutex17AwaitWithDeadlineERKNS0_9ConditionENS0_4TimeE", self, self)
WG_WAIT(Wait, "7CondVar4WaitEPNS0_5MutexE", argument, self)
WG_WAIT(WaitFor, "7CondVar15WaitWithTimeoutEPNS0_5MutexENS0_8DurationE", argument, self)
WG_WAIT(WaitUntil, "7CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE", argument, self)
