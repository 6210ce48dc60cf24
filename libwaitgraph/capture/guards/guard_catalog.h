// Applies the runtimes' rows for guards to the types and frames of one process.
#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>
#include <vector>

#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph {

struct LockExtent {
  Address start{};
  uint64_t size = 0;  // 0 if unknown.

  bool Contains(Address address) const {
    return address == start || Raw(address) - Raw(start) < size;
  }
};

// A guard that is a variable, or a base or member of one.
struct GuardPart {
  uint64_t offset = 0;
  const Type* type = nullptr;
  const GuardType* row = nullptr;
};

// What a guard's own bytes say. Null stands for optimised out.
struct GuardState {
  std::vector<std::optional<LockExtent>> locks;
  std::optional<bool> owns;
  std::optional<bool> is_shared;
};

class GuardCatalog {
 public:
  GuardCatalog(const Runtimes& runtimes, const Memory& memory)
      : runtimes_(runtimes), memory_(memory) {}

  const Runtimes& runtimes() const { return runtimes_; }
  const Memory& memory() const { return memory_; }

  const std::vector<GuardPart>& GuardsIn(const Type& type);

  // Null if there is no such row.
  const LockFunction* FunctionRow(const std::string& function);
  const GuardType* GuardWithMethod(const std::string& function);

  GuardState Read(const Value& variable, const GuardPart& part) const;

  // The lock that `pointer` points to, as `row` means it. Its start is 0 for a null pointer.
  std::optional<LockExtent> LockBehind(const Value& pointer, const GuardType& row) const;

 private:
  struct Rows {
    const LockFunction* function = nullptr;
    const GuardType* guard = nullptr;
  };
  const Rows& RowsOf(const std::string& function);

  const Runtimes& runtimes_;
  const Memory& memory_;
  absl::node_hash_map<const Type*, std::vector<GuardPart>> parts_;
  absl::node_hash_map<std::string, Rows> rows_;
};

}  // namespace waitgraph
