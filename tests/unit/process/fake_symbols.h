// Modules, functions, variables and stacks that a test makes up.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libwaitgraph/symbols/symbolizer.h"

namespace waitgraph::test {

inline constexpr char kProgramPath[] = "/opt/program";
inline constexpr char kLibcPath[] = "/lib/libc.so.6";

// A frame. A stripped function has no name.
struct Call {
  std::string function;
  std::string module = kProgramPath;
};

using Calls = std::vector<Call>;  // Innermost first.

inline Call Libc(std::string function) { return {std::move(function), kLibcPath}; }

class FakeSymbols {
 public:
  // An address in the middle of the function.
  Address PcIn(const Call& call);

  Address AddVariable(const std::string& name, const std::string& module = kProgramPath);

  // What unwinding from `sp` gives.
  void SetStack(Address sp, const Calls& calls);

  // The result must not outlive this.
  std::unique_ptr<Symbolizer> Open();
  int times_opened() const { return times_opened_; }

 private:
  class Reader;

  struct Symbol {
    std::vector<Frame> frames;  // One, which also names a variable.
    bool is_variable = false;
  };

  Address Add(const Call& named, bool is_variable);

  std::deque<Module> modules_;
  std::map<Address, Symbol> symbols_;  // By their starts.
  std::map<Address, std::vector<Address>> stacks_;
  int times_opened_ = 0;
};

}  // namespace waitgraph::test
