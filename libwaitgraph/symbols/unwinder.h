// Walks stacks with libdwfl, from registers and memory that we supply.
#pragma once

#include <elfutils/libdwfl.h>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph {

class Unwinder {
 public:
  // `dwfl` must not be used after this is gone.
  explicit Unwinder(Dwfl* dwfl);
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;

  Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames);

  // What to add to a register to get the caller's stack pointer, if the tables use that register.
  std::optional<uint64_t> CallerOffsetFrom(size_t register_number, Address pc) const;

  bool KeepsFramePointer(Address pc) const;

 private:
  bool ReadWord(Address address, Dwarf_Word& word);
  bool IsOutermost(Address pc) const;

  Dwfl* dwfl_;
  const Registers* registers_ = nullptr;
  const Memory* stack_ = nullptr;
  Address window_start_{};  // Reading a live process word by word would be slow.
  std::vector<uint64_t> window_;
};

}  // namespace waitgraph
