// Reads one thread's frames for the libraries that it has called, and that have called it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/runtimes/call_table.h"
#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph {

class CallStack {
 public:
  struct Row {
    const CallTable* table = nullptr;
    const LibraryCall* call = nullptr;
    std::string function;  // The one that the user's code has called.
  };

  explicit CallStack(const Runtimes& runtimes)
      : runtimes_(&runtimes), tables_(runtimes.CallTables()) {}

  // Innermost first.
  void Add(const Frame& frame);

  // Whether the last frame is no library's, so that the rest cannot be the call that blocks.
  bool EndsInUsersCode() const;

  // The innermost call with a row, if only its library's code runs inside it.
  std::optional<Row> FindRow() const;

  // Of any installed library but the C and C++ runtimes: the function that the user's code has
  // called and not got back from. Empty if there is none, or it has no name.
  std::string PublicFunction() const;

  bool Has(const std::vector<Pattern>& patterns) const;
  bool HasUsersCode(const CallTable& library) const;

  // Whether it is in one of these, and inside that in nothing but the library.
  bool IsBlockedIn(const CallTable& library, const std::vector<Pattern>& patterns) const;

  // Whether one of `callers` has called code that is not the library's.
  bool IsCalledBack(const CallTable& library, const std::vector<Pattern>& callers) const;

  // Whether the thread's start routine is the library's.
  bool WasStartedBy(const CallTable& library) const;

 private:
  struct Entry {
    std::string function;
    std::string module;
    bool is_foundation = false;
    bool is_neutral = false;    // A foundation, or a system header: any library's code may use it.
    bool is_installed = false;  // In a shared library of the system's.

    bool Matches(const std::vector<Pattern>& patterns) const;
  };

  std::optional<Row> SearchForRow() const;

  // How many of the innermost frames are the library's, or neutral.
  size_t DepthOf(const CallTable& library) const;
  // The position of the innermost that matches, or the number of frames.
  size_t Find(const std::vector<Pattern>& patterns) const;

  const Runtimes* runtimes_;
  std::vector<const CallTable*> tables_;
  std::vector<Entry> frames_;
  mutable std::optional<std::optional<Row>> row_;  // Once it has been searched for.
};

}  // namespace waitgraph
