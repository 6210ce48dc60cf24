// OpenMP locks and critical sections. libgomp sleeps on an inline futex, which no wrapper sees.
#include "interpose/frameworks/foreign_lock.h"

namespace waitgraph::shim {
namespace {

constexpr ledger::Kind kKind = ledger::Kind::kOpenMpLock;

}  // namespace

// Stands for the one lock of all critical sections that have no name.
extern char unnamed_critical_section asm("omp_critical");
char unnamed_critical_section;

WG_WRAP(void, OmpInit, "omp_init_lock", (void* lock)) {
  EndLifetime(lock);
  real_OmpInit(lock);
}

WG_WRAP(void, OmpSet, "omp_set_lock", (void* lock)) {
  LockThrough(real_OmpSet, kKind, 0, ThisCaller(), lock);
}

WG_WRAP(int, OmpTest, "omp_test_lock", (void* lock)) {
  return Tried(real_OmpTest(lock), lock, kKind, 0, ThisCaller());
}

WG_WRAP(void, OmpUnset, "omp_unset_lock", (void* lock)) {
  RecordReleaseByAnyone(ForeignLock(lock, kKind));
  real_OmpUnset(lock);
}

WG_WRAP(void, OmpInitNest, "omp_init_nest_lock", (void* lock)) {
  EndLifetime(lock);
  real_OmpInitNest(lock);
}

WG_WRAP(void, OmpSetNest, "omp_set_nest_lock", (void* lock)) {
  LockThrough(real_OmpSetNest, kKind, 0, ThisCaller(), lock);
}

WG_WRAP(int, OmpTestNest, "omp_test_nest_lock", (void* lock)) {
  return Tried(real_OmpTestNest(lock), lock, kKind, 0, ThisCaller());
}

WG_WRAP(void, OmpUnsetNest, "omp_unset_nest_lock", (void* lock)) {
  RecordReleaseByAnyone(ForeignLock(lock, kKind));
  real_OmpUnsetNest(lock);
}

WG_WRAP(void, CriticalStart, "GOMP_critical_start", ()) {
  AcquireThrough(ForeignLock(&unnamed_critical_section, kKind), ThisCaller(), [] {
    real_CriticalStart();
    return true;
  });
}

WG_WRAP(void, CriticalEnd, "GOMP_critical_end", ()) {
  RecordRelease(&unnamed_critical_section);
  real_CriticalEnd();
}

WG_WRAP(void, NamedCriticalStart, "GOMP_critical_name_start", (void* name)) {
  LockThrough(real_NamedCriticalStart, kKind, 0, ThisCaller(), name);
}

WG_WRAP(void, NamedCriticalEnd, "GOMP_critical_name_end", (void* name)) {
  RecordRelease(name);
  real_NamedCriticalEnd(name);
}

}  // namespace waitgraph::shim
