// Asio, and the rest of Boost's headers.
#include <algorithm>

#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {
namespace {

// A strand marks the stack of the thread that runs it with its own address, followed by the address
// of that mark. Its state starts with a pointer to its mutex or, in io_context::strand, has the
// mutex itself after three words.
std::vector<Address> MutexesOfRunningStrands(const Scene& scene, Address sp) {
  constexpr size_t kStackWords = 4096;
  constexpr uint64_t kEmbeddedMutexOffset = 24;
  std::vector<Address> mutexes;
  const Mapping* stack = scene.process.MappingAt(sp);
  if (stack == nullptr) return mutexes;
  const std::vector<Address> words = scene.memory.ReadArray<Address>(
      sp, std::min<size_t>(kStackWords, (Raw(stack->end) - Raw(sp)) / sizeof(Address)));
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i + 1] != sp + i * sizeof(Address)) continue;
    const std::optional<Address> first_field = scene.memory.Read<Address>(words[i]);
    if (first_field) mutexes.insert(mutexes.end(), {*first_field, words[i] + kEmbeddedMutexOffset});
  }
  return mutexes;
}

}  // namespace

Runtime AsioRuntime() {
  return {.frames = {.sources = {"*/include/boost/*"}},
          .strands = {"Asio strand", MutexesOfRunningStrands}};
}

}  // namespace waitgraph
