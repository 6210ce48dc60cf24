// OpenMP locks and critical sections. libgomp sleeps on an inline futex, which no wrapper sees.
#include "interpose/frameworks/lock_wrappers.h"

namespace waitgraph::shim {
namespace {

constexpr LockFamily kOmpLock{.kind = ledger::Kind::kOpenMpLock, .any_thread_releases = true};
constexpr LockFamily kOmpCritical{.kind = ledger::Kind::kOpenMpLock};

}  // namespace

// Stands for the one lock of all critical sections that have no name. It never looks free.
extern int unnamed_critical_section asm("omp_critical");
int unnamed_critical_section = 1;

WG_WRAP_INIT(OmpInit, "omp_init_lock", kOmpLock)
WG_WRAP_DESTROY(OmpDestroy, "omp_destroy_lock", kOmpLock)
WG_WRAP_LOCK(OmpSet, "omp_set_lock", kOmpLock, 0)
WG_WRAP_TRY_LOCK(int, OmpTest, "omp_test_lock", kOmpLock, 0)
WG_WRAP_UNLOCK(OmpUnset, "omp_unset_lock", kOmpLock)

WG_WRAP_INIT(OmpInitNest, "omp_init_nest_lock", kOmpLock)
WG_WRAP_DESTROY(OmpDestroyNest, "omp_destroy_nest_lock", kOmpLock)
WG_WRAP_LOCK(OmpSetNest, "omp_set_nest_lock", kOmpLock, 0)
WG_WRAP_TRY_LOCK(int, OmpTestNest, "omp_test_nest_lock", kOmpLock, 0)
WG_WRAP_UNLOCK(OmpUnsetNest, "omp_unset_nest_lock", kOmpLock)

WG_WRAP_LOCK(NamedCriticalStart, "GOMP_critical_name_start", kOmpCritical, 0)
WG_WRAP_UNLOCK(NamedCriticalEnd, "GOMP_critical_name_end", kOmpCritical)

WG_WRAP(void, CriticalStart, "GOMP_critical_start", ()) {
  Acquire(OpaqueLock(kOmpCritical, &unnamed_critical_section), 0, ThisCaller(),
          [] { real_CriticalStart(); });
}

WG_WRAP(void, CriticalEnd, "GOMP_critical_end", ()) {
  ReleaseBy(OpaqueLock(kOmpCritical, &unnamed_critical_section), [=] { real_CriticalEnd(); });
}

}  // namespace waitgraph::shim
