// The few instructions that tell what a loop waits for. Code is searched,
// not disassembled, so a caller must check each result against something else. Only x86-64 is
// decoded; elsewhere nothing is found.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {

struct Code {
  Address start{};
  std::vector<uint8_t> bytes;
};

// Whether a jump may lead from beyond `pc` back to before it, with either end within `reach` of it.
bool MayLoopOver(const Code& code, Address pc, uint64_t reach = UINT64_MAX);

// Through a register, or a field that one points to.
bool MayCallThroughPointer(const Code& code);

// Whether the instruction at `pc`, or the one before, is the processor's hint for a spin loop.
bool IsAtSpinHint(const Code& code, Address pc);

// An instruction that reads and writes a word in one step.
struct AtomicWrite {
  Address end{};
  std::optional<Address> word;  // Null if it takes a register that is unknown.
  uint64_t mask = 0;            // Of the bytes that it writes.
  // These are of a swap, and hold only if the registers are those just after it.
  std::optional<uint64_t> found;
  bool is_futile = false;  // It found what it meant to write, and goes on to test that.
};

std::vector<AtomicWrite> ListAtomicWrites(const Code& code, const Registers& registers);

}  // namespace waitgraph
