// Rust's standard library, and parking_lot.
#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

// parking_lot's guards are those of lock_api.
GuardRows RustGuards() {
  using enum LockFunction::Role;
  using enum ResourceKind;
  const auto guard = [](ScopedName name, std::string_view lock, std::string_view state,
                        bool is_shared) {
    return GuardType{.name = name,
                     .lock = lock,
                     .is_shared = is_shared,
                     .state = state,
                     .style = GuardType::Style::kMovable};
  };
  return {.types = {guard("std::MutexGuard", "lock", "inner", false),
                    guard("std::RwLockWriteGuard", "lock", "inner", false),
                    guard("std::RwLockReadGuard", "lock|inner_lock", "inner", true),
                    guard("lock_api::MutexGuard", "mutex", "raw", false),
                    guard("lock_api::RwLockWriteGuard", "rwlock", "raw", false),
                    guard("lock_api::RwLockReadGuard", "rwlock", "raw", true)},
          .functions = {{"std::Mutex::lock*", kTakes, kRustMutex},
                        {"std::RwLock::write*", kTakes, kRustRwlock},
                        {"std::RwLock::read*", kShares, kRustRwlock},
                        {"std::Condvar::wait*", kWaitsWithout},
                        {"parking_lot::RawMutex::lock_slow", kTakes, kRustMutex},
                        {"parking_lot::RawRwLock::lock_exclusive_slow", kTakes, kRustRwlock},
                        {"parking_lot::RawRwLock::lock_shared_slow", kShares, kRustRwlock},
                        {"parking_lot::Condvar::wait*", kWaitsWithout},
                        {"lock_api::RawMutex::lock", kTakes, kRustMutex},
                        {"lock_api::RawRwLock::lock_exclusive", kTakes, kRustRwlock},
                        {"lock_api::RawRwLock::lock_shared", kShares, kRustRwlock}}};
}

const CallTable* RustCalls() {
  static const CallTable kCalls{
      .own = {"std::sync::mpsc::*"},
      .calls = {
          {.functions = {"std::sync::mpsc::Receiver::recv"},
           .advice = "a receiver waits for as long as any Sender lives, so drop the original one "
                     "once its clones have been handed out."},
      }};
  return &kCalls;
}

}  // namespace

Runtime RustRuntime() {
  return {.frames = {.functions = {"parking_lot::*", "parking_lot_core::*", "<parking_lot::*",
                                   "<parking_lot_core::*", "lock_api::*"},
                     .sources = {"/rustc/*", "/usr/src/rustc-*"},
                     .functions_without_source = {"std::*", "core::*", "alloc::*", "<std::*",
                                                  "<core::*", "<alloc::*"}},
          .blocking_functions = {{"*Mutex::lock_contended*", ResourceKind::kRustMutex},
                                 {"*RwLock::read_contended*", ResourceKind::kRustRwlock},
                                 {"*RwLock::write_contended*", ResourceKind::kRustRwlock},
                                 {"*Condvar::wait*", ResourceKind::kCondvar}},
          .guards = RustGuards(),
          .calls = RustCalls()};
}

}  // namespace waitgraph
