// CPython. The GIL is known from 3.8 on, and cpython/ reads the frames and locks of later releases.
#include "libwaitgraph/runtimes/cpython/open.h"
#include "libwaitgraph/runtimes/runtimes.h"

namespace waitgraph {
namespace {

// The fields of _gil_runtime_state that come just before its condition variable.
struct Gil {
  uint64_t interval_us;
  Address last_holder;
  int32_t is_locked;
  uint64_t switches;
};

// Where a PyThreadState keeps its pthread_t changes with each release.
pid_t TidOfThreadState(const Scene& scene, Address state) {
  constexpr size_t kThreadStateWords = 32;
  for (const Address word : scene.memory.ReadArray<Address>(state, kThreadStateWords)) {
    if (const std::optional<pid_t> tid = scene.runtimes.TidOf(scene.memory, word)) return *tid;
  }
  return 0;
}

// A thread that wants the GIL wakes every 5 ms to ask for it again.
std::optional<RuntimeWait> ExplainGilWait(const Scene& scene, Address condvar) {
  constexpr uint64_t kLongestIntervalUs = 1'000'000'000;
  const std::optional<Gil> gil = scene.memory.Read<Gil>(condvar - sizeof(Gil));
  // The symbol is the proof. The rest spares every other condition variable that lookup.
  if (!gil || gil->is_locked != 1 || gil->interval_us - 1 >= kLongestIntervalUs ||
      !scene.memory.Read<uint64_t>(gil->last_holder) ||
      !scene.symbols().VariableAt(condvar).starts_with("_PyRuntime+")) {
    return std::nullopt;
  }
  return RuntimeWait{ResourceKind::kGil, condvar, TidOfThreadState(scene, gil->last_holder)};
}

}  // namespace

Runtime CpythonRuntime() {
  return {.frames = {.modules = {"python3*", "libpython3*", "_ctypes.*", "libffi.*"},
                     .is_foundation = true},
          .lock_code = {.functions = {"take_gil", "drop_gil", "_PyMutex_Lock*"},
                        .variables = {"_PyRuntime+*"}},
          .explain_polling = ExplainGilWait,
          .open_interpreter = cpython::Open};
}

}  // namespace waitgraph
