#include "libwaitgraph/runtimes/runtimes.h"

#include <algorithm>

#include "interpose/abi/libdispatch.h"
#include "libwaitgraph/capture/glibc.h"

namespace waitgraph {
namespace {

// The fields of _gil_runtime_state that come just before its condition variable.
struct Gil {
  uint64_t interval_us;
  Address last_holder;
  int32_t is_locked;
  uint64_t switches;
};

}  // namespace

std::optional<pid_t> GilHolder(Target& target, Address condvar) {
  constexpr uint64_t kLongestIntervalUs = 1'000'000'000;
  constexpr size_t kThreadStateWords = 32;
  const auto gil =
      target.memory != nullptr ? target.memory->Read<Gil>(condvar - sizeof(Gil)) : std::nullopt;
  // The symbol is the proof. The rest spares every other condition variable that lookup.
  if (!gil || gil->is_locked != 1 || gil->interval_us - 1 >= kLongestIntervalUs ||
      !target.memory->Read<uint64_t>(gil->last_holder) ||
      !target.symbolizer().VariableAt(condvar).starts_with("_PyRuntime+")) {
    return std::nullopt;
  }
  // Where a PyThreadState keeps its pthread_t changes with each release.
  for (const Address word :
       target.memory->ReadArray<Address>(gil->last_holder, kThreadStateWords)) {
    if (const std::optional<pid_t> tid = glibc::TidOf(*target.memory, word)) return tid;
  }
  return 0;
}

pid_t DispatchQueueOwner(const Target& target, Address queue) {
  if (target.memory == nullptr) return 0;
  return libdispatch::OwnerIn(
      target.memory->Read<uint32_t>(queue + libdispatch::kStateOffset).value_or(0));
}

// A strand marks the stack of the thread that runs it with its own address, followed by the address
// of that mark. Its state starts with a pointer to its mutex or, in io_context::strand, has the
// mutex itself after three words.
std::vector<Address> MutexesOfRunningStrands(Target& target, Address sp) {
  constexpr size_t kStackWords = 4096;
  constexpr uint64_t kEmbeddedMutexOffset = 24;
  std::vector<Address> mutexes;
  if (target.memory == nullptr) return mutexes;
  const Mapping* stack = target.MappingAt(sp);
  const size_t count =
      stack != nullptr
          ? std::min<size_t>(kStackWords, (Raw(stack->end) - Raw(sp)) / sizeof(Address))
          : 0;
  const std::vector<Address> words = target.memory->ReadArray<Address>(sp, count);
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i + 1] != sp + i * sizeof(Address)) continue;
    const std::optional<Address> first_field = target.memory->Read<Address>(words[i]);
    if (first_field) mutexes.insert(mutexes.end(), {*first_field, words[i] + kEmbeddedMutexOffset});
  }
  return mutexes;
}

}  // namespace waitgraph
