// A language's own frames and waits, which the native stacks do not show.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/confidence.h"
#include "libwaitgraph/model/ids.h"
#include "libwaitgraph/model/stack.h"

namespace waitgraph {

struct InterpretedFrame {
  std::string function;
  std::string file;
  int32_t line = 0;
  bool is_library = false;

  auto operator<=>(const InterpretedFrame&) const = default;  // NOLINT(modernize-use-nullptr)

  // A script is its own module.
  Frame AsFrame() const {
    return {
        .function = function, .file = file, .line = line, .module = file, .is_library = is_library};
  }
};

// The frames that one call of the interpreter runs, innermost first.
struct Activation {
  Address on_native_stack{};  // Inside that call's own frame. 0 if unknown.
  std::vector<InterpretedFrame> frames;
};

struct InterpretedWait {
  ResourceKind kind = ResourceKind::kNone;
  Address object{};
  std::string name;
  pid_t owner = 0;  // In the process's own PID namespace. 0 if unknown, and never a guess.
  bool is_owner_gone = false;
  Confidence confidence = Confidence::kProven;  // Of the hold.
  std::vector<InterpretedFrame> taken_at;
};

// Threads go by their tids in the process's own PID namespace.
class Interpreter {
 public:
  Interpreter() = default;
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  virtual ~Interpreter() = default;

  // As they are now, innermost first.
  virtual std::vector<Activation> StackOf(pid_t thread) = 0;

  // What the program calls it. Empty if unknown.
  virtual std::string NameOf(pid_t thread) = 0;

  // Null if the semaphore that the thread sleeps on is not one of the language's objects.
  virtual std::optional<InterpretedWait> ExplainWait(pid_t thread, Address semaphore) = 0;
};

}  // namespace waitgraph
