// Walks stacks with libdwfl, from registers and memory that we supply.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <unordered_map>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

// Where a function has put its caller's registers, by their numbers.
using SavedRegisters = std::map<size_t, std::vector<Dwarf_Op>>;

class Unwinder {
 public:
  // Nothing may unwind with `dwfl` after this is gone.
  Unwinder(Dwfl* dwfl, const Conventions& conventions);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;

  Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames);

  // What to add to a register to get the caller's stack pointer, if the tables use that register.
  std::optional<uint64_t> CallerOffsetFrom(size_t register_number, Address pc) const;

  bool HasTables(Address pc);
  bool KeepsFramePointer(Address pc) const;

  // libdwfl's own walk loses %rbx in any function that leaves it alone, so values are worked out
  // from these. Code with no tables may have changed any register, which an empty rule says.
  const SavedRegisters& SavedAt(Address pc);

 private:
  // The rules of nearly every frame. libdwfl would work them out again for each thread.
  struct PlainStep {
    bool is_outermost = false;
    bool is_from_frame_pointer = false;
    uint64_t caller_offset = 0;
    uint64_t return_offset = 0;  // From the caller's stack pointer, as is the next.
    std::optional<uint64_t> frame_pointer_offset;  // Null if it is left alone.
  };

  std::optional<PlainStep> ReadPlainStep(Address pc) const;
  // Null unless each of its frames has such a step.
  std::optional<Backtrace> UnwindPlainly(size_t max_frames);
  Backtrace UnwindByLibdwfl(size_t max_frames);
  bool ReadWord(Address address, Dwarf_Word& word);
  bool IsOutermost(Address pc) const;

  Dwfl* dwfl_;
  const Conventions& conventions_;
  const Registers* registers_ = nullptr;
  const Memory* stack_ = nullptr;
  Address window_start_{};  // Reading a live process word by word would be slow.
  std::vector<uint64_t> window_;
  std::unordered_map<Address, SavedRegisters> saved_;
  std::unordered_map<Address, bool> has_tables_;
  std::unordered_map<Address, std::optional<PlainStep>> steps_;
};

}  // namespace waitgraph
