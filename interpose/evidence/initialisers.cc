#include "interpose/evidence/initialisers.h"

#include <algorithm>

#include "interpose/core/order_log.h"
#include "interpose/evidence/awaited.h"

namespace waitgraph::shim {
namespace {

uint32_t initialiser_count;

}  // namespace

Initialiser initialisers[size_t{1} << kInitialiserBits];

void ResetInitialisers() {
  for (Initialiser& initialiser : initialisers) {
    if (initialiser.flag != 0) initialiser = {};
  }
}

void EnterInitialiser(const void* flag) {
  const Recording recording;
  if (!recording) return;
  Initialiser& initialiser = InitialiserOf(flag);
  // Every promise has a once flag, and those must not push out one that matters.
  if (Load(initialiser.number) != 0 && Load(initialiser.flag) != AsWord(flag)) return;
  Store(initialiser.number, 0);
  Store(initialiser.flag, AsWord(flag));
  Store(initialiser.thread, OwnSlot(recording).thread.serial);
  Store(initialiser.first_segment, BeginInitialiser(recording));
  Store(initialiser.orders_before, recording.thread().log.orders);
}

void LeaveInitialiser(const void* flag) {
  Initialiser& initialiser = InitialiserOf(flag);
  if (Load(initialiser.orders_before) == thread_state.log.orders) return;
  const Recording recording;
  if (!recording || Load(initialiser.flag) != AsWord(flag) ||
      Load(initialiser.thread) != OwnSlot(recording).thread.serial) {
    return;
  }
  const uint32_t number = Add(initialiser_count, 1) | ledger::kFirstInitialiser;
  LogInitialised(recording, number, Load(initialiser.first_segment));
  Store(initialiser.number, number);
}

void AwaitInitialiser(const void* flag) {
  const Initialiser& initialiser = InitialiserOf(flag);
  const uint32_t number = Load(initialiser.number);
  if (number == 0 || Load(initialiser.flag) != AsWord(flag)) return;
  const Recording recording;
  if (recording && Load(initialiser.thread) != OwnSlot(recording).thread.serial) {
    Await(recording, {.progress = {number, UINT32_MAX, 0}});
  }
}

}  // namespace waitgraph::shim
