// Unwinding and symbols for one address space, through libdwfl. Files are opened on first use.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "libwaitgraph/model/address_space.h"
#include "libwaitgraph/model/snapshot.h"

struct Dwfl;
struct Dwfl_Module;

namespace waitgraph {

struct SymbolOptions {
  std::string root;            // Where the process's own / is, for separate debug files.
  bool runtime_lines = false;  // Also read the debug files of libc and the like, which are slow.
};

// Addresses inside each frame's current instruction, innermost first.
struct Backtrace {
  std::vector<Address> pcs;
  std::vector<Address> sps;  // One for each pc.
  bool is_complete = false;
};

class Symbolizer {
 public:
  // Of modules that overlap, the earlier counts. `memory` may be null, and must outlive this.
  Symbolizer(std::vector<Module> modules, const Memory* memory, const SymbolOptions& options);
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  Backtrace Unwind(const Registers& registers, const Memory& stack, size_t max_frames);

  // Whether the unwind tables say that the frame pointer is in use at `pc`.
  bool KeepsFramePointer(Address pc);

  // How far the caller's stack pointer is above that at `pc`, where the frame pointer is not in
  // use.
  std::optional<uint64_t> FrameSizeAt(Address pc);

  // The code of the function around `pc`, as its start and size. The size is 0 if unknown.
  std::pair<Address, uint64_t> FunctionAround(Address pc);

  // Innermost first, with inlined calls. Never empty.
  const std::vector<Frame>& FramesAt(Address pc);

  // From the symbol table alone, which is quick. Empty if unknown.
  const std::string& FunctionAt(Address pc);

  // "forks+40" for an address inside a global variable, and otherwise empty.
  std::string VariableAt(Address address);

  const Module* ModuleAt(Address address) const;

  // Empty if the module's file cannot be had.
  std::string_view FileContentsAt(Address address);

  // Files that were needed but are missing or of another build, a sentence each.
  std::vector<std::string> Problems() const;

 private:
  struct State;

  Dwfl_Module* HandleAt(Address address) const;

  std::unique_ptr<State> state_;
  std::unordered_map<Address, std::vector<Frame>> frames_;
  std::unordered_map<Address, std::string> functions_;
};

}  // namespace waitgraph
