// The threads of every interpreter in a process, their frames, and what those have in scope.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "libwaitgraph/runtimes/cpython/objects.h"
#include "libwaitgraph/runtimes/interpreter.h"

namespace waitgraph::cpython {

struct Code {
  std::string function;
  std::string file;
  bool is_standard = false;  // Part of the standard library.
  int32_t first_line = 0;
  uint32_t stack_size = 0;
  std::string line_table;
  std::string exception_table;
  std::vector<Address> local_names;
  std::vector<Address> other_names;  // Of the globals and attributes that it uses.

  // Whether it is that function of the threading module.
  bool IsThreadings(std::string_view name) const {
    return is_standard && function == name && file.ends_with("/threading.py");
  }
};

struct Call {
  Address frame{};
  const Code* code = nullptr;
  uint64_t position = 0;  // Of its current instruction, in code units.
  Address on_native_stack{};

  bool operator==(const Call&) const = default;

  InterpretedFrame Describe() const;
};

struct Calls {
  std::vector<Call> calls;  // Innermost first.
  bool is_whole = true;

  bool operator==(const Calls&) const = default;
};

struct Binding {
  Address owner{};  // What it is an attribute of, if anything.
  Address name{};
  Address value{};
};

class Threads {
 public:
  struct State {
    Address address;
    Address handle;  // Its pthread_t.
    pid_t tid;
  };

  Threads(Objects& objects, Address runtime, const ThreadPath& path);

  // A thread has one for each interpreter that it has entered.
  const std::vector<State>& states() const { return states_; }

  // As they are now.
  Calls CallsOf(pid_t tid);

  std::vector<Address> Locals(const Call& call) const;

  // All of its slots, of which those above the top are stale.
  std::vector<Address> ValueStack(const Call& call) const;

  // The globals that its code uses, the attributes that it uses of those and of its locals, and
  // last its locals.
  std::vector<Binding> BindingsOf(const Call& call);

 private:
  const Code* CodeAt(Address code);
  void ReadCalls(Address state, Calls& into);
  std::vector<Address> Slots(const Call& call, size_t first, size_t count) const;

  Objects& objects_;
  ThreadPath path_;
  std::vector<State> states_;
  std::map<Address, Code> codes_;
};

}  // namespace waitgraph::cpython
