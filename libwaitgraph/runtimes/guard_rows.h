// How a library's locks show in a thread's frames.
#pragma once

#include <string_view>
#include <vector>

#include "interpose/abi/kinds.h"

namespace waitgraph {

// A type or function without template arguments, as its outermost scope and its last few parts.
// What lies between may be anything, so "absl::Mutex::Lock" is that of every release. A * at the
// end stands for any text.
using ScopedName = std::string_view;

// A variable that holds a lock for as long as it lives. A member has a name for each release or
// implementation, with | between them.
struct GuardType {
  enum class Style {
    kPlain,
    kFlagInPointer,  // If `lock` is a number, its lowest bit is set while it holds.
    kTuple,          // `lock` is a tuple of references.
    kMovable,        // A move leaves its bytes as they were, as in Rust.
    kIndirect,       // The lock is only a pointer to the real one.
  };

  ScopedName name;
  std::string_view lock;  // The member that points to the lock. Empty if the guard is that pointer.
  std::string_view owns;  // A member that is zero while it does not hold.
  bool is_shared = false;
  std::string_view is_writer;  // A member that is zero while it only reads.
  std::string_view state;      // Of a lock that contains its data: the member that is the lock.
  Style style = Style::kPlain;
};

struct LockFunction {
  enum class Role {
    kTakes,
    kShares,
    kTakesOrShares,
    kWaitsWithout,  // It gives up a lock for as long as it runs, as a condition wait does.
  };

  ScopedName name;
  Role role = Role::kTakes;
  ResourceKind kind = ResourceKind::kCustomLock;  // Of its first argument, if it takes that.
  // Of a container that locks an element instead: the variable that points to it, and its member.
  std::string_view element;
  std::string_view element_lock;
};

struct GuardRows {
  std::vector<GuardType> types;
  std::vector<LockFunction> functions;
};

}  // namespace waitgraph
