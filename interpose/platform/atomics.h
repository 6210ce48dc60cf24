// Atomic access to plain fields, since the ledger's records must stay plain data.
#pragma once

#include <cstdint>
#include <type_traits>

#include "interpose/platform/words.h"

namespace waitgraph::shim {

// Orders this thread's accesses for its own signal handlers.
WG_INLINE void OrderForSignals() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

// Orders this thread's stores for its own signal handlers and for every reader.
WG_INLINE void OrderStores() { __atomic_thread_fence(__ATOMIC_RELEASE); }

template <typename T>
WG_INLINE T Load(const T& shared) {
  T value;
  __atomic_load(&shared, &value, __ATOMIC_ACQUIRE);
  return value;
}

template <typename T>
WG_INLINE void Store(T& shared, std::type_identity_t<T> value) {
  __atomic_store(&shared, &value, __ATOMIC_RELEASE);
}

template <typename T>
WG_INLINE bool CompareAndSwap(T& shared, std::type_identity_t<T> from, std::type_identity_t<T> to) {
  return __atomic_compare_exchange(&shared, &from, &to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// Returns the value from before.
template <typename T>
WG_INLINE T Add(T& shared, std::type_identity_t<T> amount) {
  return __atomic_fetch_add(&shared, amount, __ATOMIC_ACQ_REL);
}

// Puts a record at the front of a list that is linked through `next`.
template <typename Record>
void Publish(uint64_t& list, Record& record) {
  do {
    record.next = Load(list);
  } while (!CompareAndSwap(list, record.next, AsWord(&record)));
}

}  // namespace waitgraph::shim
