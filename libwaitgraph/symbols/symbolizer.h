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
#include "libwaitgraph/symbols/variables.h"

namespace waitgraph {

// Whether to look for the separate debug file of the module with this path, which is slow.
using DebugFileFilter = std::function<bool(std::string_view path)>;

// Addresses inside each frame's current instruction, innermost first.
struct Backtrace {
  std::vector<Address> pcs;
  std::vector<Address> sps;  // One for each pc.
  bool is_complete = false;
  std::vector<size_t> interrupted;  // The frames that a signal has interrupted, innermost first.
};

class Type;

// A variable with static storage.
struct GlobalVariable {
  std::string_view name;           // Without its scopes.
  const Type* type = nullptr;      // Never null.
  std::optional<Address> address;  // Null if another unit defines it.
};

class Symbolizer {
 public:
  Symbolizer() = default;
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  virtual ~Symbolizer() = default;

  virtual const Conventions& conventions() const { return ConventionsOf(nullptr); }

  virtual bool HasUnwindTables(Address /*pc*/) { return true; }

  virtual Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames) = 0;

  // The same walk, with each frame's variables. `memory` should be more than the stack, so that
  // pointers can be followed. The result must outlive neither that nor this.
  virtual LiveStack ReadFrames(const Registers& registers, const Memory& memory,
                               size_t max_frames) = 0;

  // Whether the unwind tables say that the frame pointer is in use at `pc`.
  virtual bool KeepsFramePointer(Address pc) = 0;

  // How far the caller's stack pointer is above that at `pc`, where the frame pointer is not in
  // use.
  virtual std::optional<uint64_t> FrameSizeAt(Address pc) = 0;

  // The code of the function around `pc`, as its start and size. The size is 0 if unknown.
  virtual std::pair<Address, uint64_t> FunctionAround(Address pc) = 0;

  // This knows stripped functions too, and takes all of a linker's stubs for one.
  virtual std::optional<Address> StartOfFunction(Address /*pc*/) { return std::nullopt; }

  // Innermost first, with inlined calls. Never empty. None is marked as library code.
  virtual const std::vector<Frame>& FramesAt(Address pc) = 0;

  // In the module at `module`, the code that FramesAt would give a frame at that line of a file
  // with that name.
  virtual std::vector<CodeRange> CodeOfLine(std::string_view /*file*/, int32_t /*line*/,
                                            Address /*module*/) {
    return {};
  }

  // From the symbol table alone, which is quick. Empty if unknown.
  virtual const std::string& FunctionAt(Address pc) = 0;

  // The function that the loader binds this slot of a global offset table to, even if it has not
  // yet. Empty if it is no such slot.
  virtual std::string ImportAt(Address /*slot*/) { return ""; }

  // "forks+40" for an address inside a global variable, and otherwise empty.
  virtual std::string VariableAt(Address address) = 0;

  // Those that the translation unit of the code at `pc` defines or uses.
  virtual std::span<const GlobalVariable> GlobalsBeside(Address /*pc*/) { return {}; }

  // Of the variable that starts at `address`. In a large module, it is sure to be found only among
  // those that GlobalsBeside has given.
  virtual const Type* TypeOfGlobal(Address /*address*/) { return nullptr; }

  // The text of a source file of the module at `address`. Empty if it has been changed since that
  // was built, or cannot be read.
  virtual std::string ReadSource(const std::string& /*path*/, Address /*address*/) { return ""; }

  virtual const Module* ModuleAt(Address address) = 0;

  // Where the module at `module` defines the symbol, which is not demangled.
  virtual std::optional<Address> AddressOf(std::string_view symbol, Address module) = 0;

  virtual bool HasSection(std::string_view name, Address module) = 0;

  // A module's code or read-only data from `address` on, out of its file, since a core leaves that
  // out.
  virtual std::string_view ConstantsAt(Address address) = 0;

  // Files that were needed but are missing or of another build.
  virtual std::vector<BlindSpot> Problems() const = 0;
};

}  // namespace waitgraph
