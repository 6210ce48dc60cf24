// Once flags and static guards. Whoever passes one comes after its initialiser, but not after what
// the thread that ran that did before, since any of them could have run it.
#pragma once

#include <cstddef>

#include "interpose/platform/atomics.h"

namespace waitgraph::shim {

struct Initialiser {
  uint64_t flag;
  uint32_t number;  // 0 unless it has run and has logged an order.
  uint32_t thread;
  uint32_t first_segment;
  uint32_t orders_before;
};

inline constexpr size_t kInitialiserBits = 9;
extern WG_HIDDEN Initialiser initialisers[size_t{1} << kInitialiserBits];

WG_INLINE Initialiser& InitialiserOf(const void* flag) {
  return initialisers[Mix(0, AsWord(flag)) >> (64 - kInitialiserBits)];
}

void ResetInitialisers();

// These open a Recording of their own. One that throws is never left.
void EnterInitialiser(const void* flag);
void LeaveInitialiser(const void* flag);
void AwaitInitialiser(const void* flag);

WG_INLINE void PassInitialiser(const void* flag) {
  if (Load(InitialiserOf(flag).number) != 0) [[unlikely]]
    AwaitInitialiser(flag);
}

}  // namespace waitgraph::shim
