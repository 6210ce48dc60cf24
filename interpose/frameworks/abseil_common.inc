// See abseil.cc. In releases since 2024, every form of a wait goes through one of three functions,
// and the destructor is inline.

constinit LibraryCheck library{.anchor = WG_ABSL WG_UNLOCK,
                               .classes = {WG_ABSL "5Mutex", WG_ABSL "7CondVar"},
                               .hides_lifetimes = true};
constexpr LockFamily kAbsl{.kind = ledger::Kind::kAbslMutex, .library = &library};

WG_WRAP_LOCK(Lock, WG_ABSL WG_LOCK, kAbsl, 0)
WG_WRAP_LOCK(ReaderLock, WG_ABSL WG_READER_LOCK, kAbsl, ledger::kShared)
WG_WRAP_TRY_LOCK(bool, TryLock, WG_ABSL WG_TRY_LOCK, kAbsl, 0)
WG_WRAP_TRY_LOCK(bool, ReaderTryLock, WG_ABSL WG_READER_TRY_LOCK, kAbsl, ledger::kShared)
WG_WRAP_UNLOCK(Unlock, WG_ABSL WG_UNLOCK, kAbsl)
WG_WRAP_UNLOCK(ReaderUnlock, WG_ABSL WG_READER_UNLOCK, kAbsl)
WG_WRAP_RELEASE

// Only code that is built with assertions calls it.
WG_WRAP(void, Destroy, WG_ABSL "5Mutex4DtorEv", (void* lock)) {
  if (IsLeftAlone(kAbsl)) return real_Destroy(lock);
  Store(library.hides_lifetimes, false);
  NoteHiddenLifetimes(kAbsl.kind, false);
  EndLifetime(OpaqueLock(kAbsl, lock), IncidentKind::kDestroyedInUse, ThisCaller());
  real_Destroy(lock);
}

WG_WRAP(bool, When,
        WG_ABSL
        "5Mutex14LockWhenCommonERKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutEb",
        (void* lock, void* condition, uint64_t time, bool writes)) {
  return LockWhen(kAbsl, real_When, writes ? 0 : ledger::kShared, ThisCaller(), lock, condition,
                  time, writes);
}

WG_WAIT(Await,
        "5Mutex11AwaitCommonERKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutE", self,
        self)
WG_WAIT(Wait, "7CondVar10WaitCommonEPNS0_5MutexENS0_24synchronization_internal13KernelTimeoutE",
        argument, self)
