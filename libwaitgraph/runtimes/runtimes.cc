#include "libwaitgraph/runtimes/runtimes.h"

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/symbols/names.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {

// The function that each file defines.
#define WAITGRAPH_RUNTIMES(RUNTIME) \
  RUNTIME(AbseilRuntime)            \
  RUNTIME(AllocatorRuntime)         \
  RUNTIME(AsioRuntime)              \
  RUNTIME(CpythonRuntime)           \
  RUNTIME(CxxRuntime)               \
  RUNTIME(FiberRuntime)             \
  RUNTIME(GlibRuntime)              \
  RUNTIME(GlibcRuntime)             \
  RUNTIME(GoogleTestRuntime)        \
  RUNTIME(GrpcRuntime)              \
  RUNTIME(GStreamerRuntime)         \
  RUNTIME(GoRuntime)                \
  RUNTIME(JvmRuntime)               \
  RUNTIME(LibdispatchRuntime)       \
  RUNTIME(LibeventRuntime)          \
  RUNTIME(LibuvRuntime)             \
  RUNTIME(MuslRuntime)              \
  RUNTIME(OpenMpRuntime)            \
  RUNTIME(PocoRuntime)              \
  RUNTIME(QtRuntime)                \
  RUNTIME(RdKafkaRuntime)           \
  RUNTIME(RustRuntime)              \
  RUNTIME(SanitizerRuntime)         \
  RUNTIME(ShimRuntime)              \
  RUNTIME(SpdlogRuntime)            \
  RUNTIME(SystemRuntime)            \
  RUNTIME(TbbRuntime)               \
  RUNTIME(ZeroMqRuntime)

#define WAITGRAPH_DECLARE(function) Runtime function();
WAITGRAPH_RUNTIMES(WAITGRAPH_DECLARE)
#undef WAITGRAPH_DECLARE

namespace {

bool Matches(Pattern pattern, std::string_view text) {
  const bool is_open_at_end = pattern.ends_with('*');
  if (is_open_at_end) pattern.remove_suffix(1);
  if (!pattern.starts_with('*'))
    return is_open_at_end ? text.starts_with(pattern) : text == pattern;
  pattern.remove_prefix(1);
  return is_open_at_end ? Contains(text, pattern) : text.ends_with(pattern);
}

}  // namespace

bool MatchesAny(const std::vector<Pattern>& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](Pattern each) { return Matches(each, text); });
}

const Runtimes& Runtimes::Known() {
#define WAITGRAPH_CALL(function) function(),
  static const Runtimes known({WAITGRAPH_RUNTIMES(WAITGRAPH_CALL)});
#undef WAITGRAPH_CALL
  return known;
}

template <typename Answer, typename... Parameters, typename... Arguments>
Answer Runtimes::Ask(Answer (*Runtime::*question)(Parameters...),
                     const Arguments&... arguments) const {
  for (const Runtime& runtime : runtimes_) {
    if (runtime.*question == nullptr) continue;
    if (Answer answer = (runtime.*question)(arguments...)) return answer;
  }
  return std::nullopt;
}

bool Runtimes::IsFoundation(std::string_view module) const {
  const std::string_view file = BaseName(module);
  return std::ranges::any_of(runtimes_, [&](const Runtime& runtime) {
    return runtime.frames.is_foundation && MatchesAny(runtime.frames.modules, file);
  });
}

bool Runtimes::IsLibraryFrame(const Frame& frame) const {
  const std::string_view module = BaseName(frame.module);
  const std::string_view function = WithoutReturnType(frame.function);
  return std::ranges::any_of(runtimes_, [&](const Runtime& runtime) {
    const FramePatterns& own = runtime.frames;
    return MatchesAny(own.modules, module) || MatchesAny(own.functions, function) ||
           (frame.file.empty() ? MatchesAny(own.functions_without_source, function)
                               : MatchesAny(own.sources, frame.file));
  });
}

std::string Runtimes::TestCaseAmong(const std::vector<Frame>& frames) const {
  for (const Frame& frame : frames) {
    if (auto test = Ask(&Runtime::test_case_of, frame.function)) return *std::move(test);
  }
  return "";
}

std::optional<RuntimeWait> Runtimes::ExplainFutex(const Scene& scene, const ThreadFacts& thread,
                                                  const FutexWait& futex) const {
  return Ask(&Runtime::explain_futex, scene, thread, futex);
}

std::optional<RuntimeWait> Runtimes::ExplainPolling(const Scene& scene, Address condvar) const {
  return Ask(&Runtime::explain_polling, scene, condvar);
}

std::optional<ResourceKind> Runtimes::KindAwaitedIn(std::string_view function) const {
  for (const Runtime& runtime : runtimes_) {
    for (const BlockingFunction& row : runtime.blocking_functions) {
      if (Matches(row.function, function)) return row.kind;
    }
  }
  return std::nullopt;
}

bool Runtimes::IsLockCode(const std::vector<std::string>& functions) const {
  bool is_lock = false;
  for (const std::string& function : functions) {
    const std::optional<ResourceKind> kind = KindAwaitedIn(function);
    is_lock |= (kind && IsLock(*kind)) || NamesTakingALock(WithoutReturnType(function));
    for (const Runtime& runtime : runtimes_) {
      if (MatchesAny(runtime.lock_code.reply_functions, function)) return false;
      is_lock |= MatchesAny(runtime.lock_code.functions, function);
    }
  }
  return is_lock;
}

bool Runtimes::IsLockVariable(std::string_view variable) const {
  return std::ranges::any_of(runtimes_, [&](const Runtime& runtime) {
    return MatchesAny(runtime.lock_code.variables, variable);
  });
}

bool Runtimes::CouldNameOwner(const Memory& memory, Address futex) const {
  for (const Runtime& runtime : runtimes_) {
    for (const BlockingFunction& row : runtime.blocking_functions) {
      const OwnerField* field = OwnerFieldOf(row.kind);
      if (field != nullptr && field->read(memory, futex) > 0) return true;
    }
  }
  return false;
}

std::vector<const CallTable*> Runtimes::CallTables() const {
  std::vector<const CallTable*> tables;
  for (const Runtime& runtime : runtimes_) {
    if (runtime.calls != nullptr) tables.push_back(runtime.calls);
  }
  return tables;
}

const OwnerField* Runtimes::OwnerFieldOf(ResourceKind kind) const {
  for (const Runtime& runtime : runtimes_) {
    for (const OwnerField& field : runtime.owner_fields) {
      if (field.kind == kind) return &field;
    }
  }
  return nullptr;
}

std::vector<Runtimes::RunningStrand> Runtimes::StrandsRunningAbove(const Scene& scene,
                                                                   Address sp) const {
  std::vector<RunningStrand> running;
  for (const Runtime& runtime : runtimes_) {
    if (runtime.strands.find_running == nullptr) continue;
    for (const Address mutex : runtime.strands.find_running(scene, sp)) {
      running.push_back({mutex, runtime.strands.name});
    }
  }
  return running;
}

std::shared_ptr<Interpreter> Runtimes::OpenInterpreter(const Scene& scene) const {
  for (const Runtime& runtime : runtimes_) {
    if (runtime.open_interpreter == nullptr) continue;
    if (auto interpreter = runtime.open_interpreter(scene)) return interpreter;
  }
  return nullptr;
}

const Scheduler* Runtimes::SchedulerOfModule(std::string_view module) const {
  for (const Runtime& runtime : runtimes_) {
    const std::optional<Scheduler>& row = runtime.scheduler;
    if (row && !row->module.empty() && Matches(row->module, BaseName(module))) return &*row;
  }
  return nullptr;
}

const Scheduler* Runtimes::SchedulerAt(Symbolizer& symbols, Address pc) const {
  for (const Runtime& runtime : runtimes_) {
    const std::optional<Scheduler>& row = runtime.scheduler;
    if (row && !row->section.empty() && symbols.HasSection(row->section, pc)) return &*row;
  }
  return nullptr;
}

const LockedCalls* Runtimes::LockedCallsWith(std::string_view function) const {
  for (const Runtime& runtime : runtimes_) {
    for (const LockedCalls& row : runtime.locked_calls) {
      if (MatchesAny(row.functions, function)) return &row;
    }
  }
  return nullptr;
}

bool Runtimes::SpinsForLock(std::string_view function) const {
  return std::ranges::any_of(runtimes_, [&](const Runtime& runtime) {
    return MatchesAny(runtime.spinning_functions, function);
  });
}

bool Runtimes::IsFiberCode(std::string_view function) const {
  return std::ranges::any_of(runtimes_, [&](const Runtime& runtime) {
    return MatchesAny(runtime.fiber_functions, function);
  });
}

std::optional<pid_t> Runtimes::TidOf(const Memory& memory, Address handle) const {
  return Ask(&Runtime::tid_of, memory, handle);
}

std::vector<Address> Runtimes::CondvarsAround(Address futex) const {
  std::vector<Address> condvars;
  for (const Runtime& runtime : runtimes_) {
    if (runtime.condvars_around == nullptr) continue;
    std::ranges::copy(runtime.condvars_around(futex), std::back_inserter(condvars));
  }
  return condvars;
}

}  // namespace waitgraph
