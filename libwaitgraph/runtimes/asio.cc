// Asio, and the rest of Boost's headers.
#include <algorithm>

#include "libwaitgraph/runtimes/call_table.h"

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

GuardRows BoostGuards() {
  using enum LockFunction::Role;
  using enum ResourceKind;
  return {.types =
              {{.name = "boost::lock_guard", .lock = "m"},
               {.name = "boost::shared_lock_guard", .lock = "m", .is_shared = true},
               {.name = "boost::unique_lock", .lock = "m", .owns = "is_locked"},
               {.name = "boost::shared_lock", .lock = "m", .owns = "is_locked", .is_shared = true}},
          .functions = {{"boost::mutex::lock", kTakes, kMutex},
                        {"boost::recursive_mutex::lock", kTakes, kMutex},
                        {"boost::shared_mutex::lock", kTakes, kRwlock},
                        {"boost::shared_mutex::lock_shared", kShares, kRwlock},
                        {"boost::condition_variable::wait*", kWaitsWithout},
                        {"boost::condition_variable::do_wait_until", kWaitsWithout},
                        {"boost::condition_variable_any::wait*", kWaitsWithout},
                        {"boost::condition_variable_any::do_wait_until", kWaitsWithout}}};
}

const CallTable* AsioCalls() {
  using namespace call_traits;
  static const CallTable kCalls{
      .own = {"libboost_*", "boost::*", "asio::*"},
      .calls = {
          {.functions = {"boost::thread::join_noexcept"},
           .awaited = "the boost::thread to finish",
           .callers = {"libboost_thread*", "thread_proxy"},
           .traits = kMayNeedPeer | kJoinsOne,
           .advice = "interrupt or wake the thread first, and join it with no lock held. A wait "
                     "for a mutex is no interruption point."},
          {.functions = {"*asio::thread_pool::join", "*asio::thread_pool::wait",
                         "*asio::thread_pool::~thread_pool"},
           .advice = "reset every work guard and cancel pending operations, or call stop, and then "
                     "join with no lock held, from outside the pool."},
      }};
  return &kCalls;
}

}  // namespace

Runtime AsioRuntime() {
  return {.frames = {.sources = {"*/include/boost/*"}},
          .guards = BoostGuards(),
          .calls = AsioCalls(),
          .strands = {"Asio strand", MutexesOfRunningStrands}};
}

}  // namespace waitgraph
