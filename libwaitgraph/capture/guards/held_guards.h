// The locks that the guards in one thread's frames hold.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/capture/guards/guard_catalog.h"

namespace waitgraph {

struct HeldGuard {
  LockExtent lock;
  std::optional<bool> is_shared;
  // The lock may have been given up behind the guard's back. It then serves only to say where a
  // known owner took it.
  bool is_in_doubt = false;
  std::string type;               // Of the variable.
  std::vector<Address> taken_at;  // A stack, innermost first. It may be empty.
};

struct HeldGuards {
  std::vector<HeldGuard> known;  // Outermost first.
  // The types of those that may hold a lock, but do not show which.
  std::vector<std::string> unknown;
  bool lacks_registers = false;  // Stopping the thread may show more.
};

// `inner_count` frames belong to the lock that the thread is taking, and are passed over.
HeldGuards FindHeldGuards(const LiveStack& stack, size_t inner_count, GuardCatalog& catalog);

}  // namespace waitgraph
