// Unwinding and symbols for one address space.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/platform/architecture.h"

namespace waitgraph {

// Whether to look for the separate debug file of the module with this path, which is slow.
using DebugFileFilter = std::function<bool(std::string_view path)>;

// Addresses inside each frame's current instruction, innermost first.
struct Backtrace {
  std::vector<Address> pcs;
  std::vector<Address> sps;  // One for each pc.
  bool is_complete = false;
};

class Symbolizer {
 public:
  Symbolizer() = default;
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  virtual ~Symbolizer() = default;

  virtual Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames) = 0;

  // Whether the unwind tables say that the frame pointer is in use at `pc`.
  virtual bool KeepsFramePointer(Address pc) = 0;

  // How far the caller's stack pointer is above that at `pc`, where the frame pointer is not in
  // use.
  virtual std::optional<uint64_t> FrameSizeAt(Address pc) = 0;

  // The code of the function around `pc`, as its start and size. The size is 0 if unknown.
  virtual std::pair<Address, uint64_t> FunctionAround(Address pc) = 0;

  // Innermost first, with inlined calls. Never empty. None is marked as library code.
  virtual const std::vector<Frame>& FramesAt(Address pc) = 0;

  // From the symbol table alone, which is quick. Empty if unknown.
  virtual const std::string& FunctionAt(Address pc) = 0;

  // "forks+40" for an address inside a global variable, and otherwise empty.
  virtual std::string VariableAt(Address address) = 0;

  virtual const Module* ModuleAt(Address address) = 0;

  // What follows the first `marker` in the file of the module at `address`, which is how a library
  // tells its version. Empty if there is none. Each file is searched once.
  virtual std::string_view TextAfter(std::string_view marker, Address address) = 0;

  // Files that were needed but are missing or of another build.
  virtual std::vector<BlindSpot> Problems() const = 0;
};

}  // namespace waitgraph
