// Finds calls in machine code, without knowing where its instructions start.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {

struct PossibleCall {
  Address pc{};  // Its last byte.
  Address target{};
  bool is_through_slot = false;  // The callee's address is stored at `target`.
  bool is_jump = false;          // As a tail call is.

  bool operator==(const PossibleCall&) const = default;
};

// `code` is loaded at `start`. A result is a real call only if it leads to the start of a function.
std::vector<PossibleCall> PossibleCallsIn(const Conventions& machine, std::span<const uint8_t> code,
                                          Address start);

inline constexpr size_t kStubSize = 16;

// If `code` starts with a linker's stub, where the address that it jumps to is stored.
std::optional<Address> SlotOfStub(const Conventions& machine, std::span<const uint8_t> code,
                                  Address start);

// What the call that returns to `end` has called, through any stub of the linker's. Null for a call
// through a register, or code that cannot be read.
std::optional<Address> CalleeBefore(const Memory& memory, Address end);

}  // namespace waitgraph
