// Puts the decoders' questions to each runtime in turn. The first that knows an answer gives it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {

bool MatchesAny(const std::vector<Pattern>& patterns, std::string_view text);

class Runtimes {
 public:
  explicit Runtimes(std::vector<Runtime> runtimes) : runtimes_(std::move(runtimes)) {}

  // All that have a file in this folder.
  static const Runtimes& Known();

  bool IsFoundation(std::string_view module) const;
  bool IsLibraryFrame(const Frame& frame) const;

  // Empty if none of the frames is in the body of a test case.
  std::string TestCaseAmong(const std::vector<Frame>& frames) const;

  std::optional<RuntimeWait> ExplainFutex(const Scene& scene, const ThreadFacts& thread,
                                          const FutexWait& futex) const;
  std::optional<RuntimeWait> ExplainPolling(const Scene& scene, Address condvar) const;

  // What a futex is, if a thread sleeps on it inside `function`.
  std::optional<ResourceKind> KindAwaitedIn(std::string_view function) const;

  // Whether a thread that sleeps inside all of `functions` is taking a lock.
  bool IsLockCode(const std::vector<std::string>& functions) const;
  bool IsLockVariable(std::string_view variable) const;

  // From memory alone: whether any such kind would have an owner, were the futex of that kind.
  bool CouldNameOwner(const Memory& memory, Address futex) const;

  std::vector<const CallTable*> CallTables() const;

  // Null if that kind of lock has none.
  const OwnerField* OwnerFieldOf(ResourceKind kind) const;

  // By a whole name, as debug information or a demangler spells it. Null if there is no such row.
  const GuardType* GuardTypeNamed(std::string_view type) const;
  const LockFunction* LockFunctionNamed(std::string_view function) const;

  struct RunningStrand {
    Address mutex;
    std::string_view name;
  };
  std::vector<RunningStrand> StrandsRunningAbove(const Scene& scene, Address sp) const;

  std::shared_ptr<Interpreter> OpenInterpreter(const Scene& scene) const;

  // The one whose code that is, or null.
  const Scheduler* SchedulerOfModule(std::string_view module) const;
  const Scheduler* SchedulerAt(Symbolizer& symbols, Address pc) const;

  // Null if the function is in no such row.
  const LockedCalls* LockedCallsWith(std::string_view function) const;
  bool SpinsForLock(std::string_view function) const;
  bool IsFiberCode(std::string_view function) const;

  std::optional<pid_t> TidOf(const Memory& memory, Address handle) const;
  std::vector<Address> CondvarsAround(Address futex) const;

 private:
  template <typename Answer, typename... Parameters, typename... Arguments>
  Answer Ask(Answer (*Runtime::*question)(Parameters...), const Arguments&... arguments) const;

  std::vector<Runtime> runtimes_;
};

}  // namespace waitgraph
