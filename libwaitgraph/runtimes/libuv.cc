// libuv and its thread pool.
#include "interpose/abi/libuv.h"

#include <algorithm>

#include "libwaitgraph/runtimes/call_table.h"

namespace waitgraph {
namespace {

// struct uv__work, as the public uv/threadpool.h has it.
struct UvJob {
  Address work;  // Null once it has run.
  Address done;
  Address loop;
  Address next;
  Address previous;
};

// 0 unless `head` starts a doubly linked ring.
uint64_t CountUvJobsFrom(const Memory& memory, const Module& library, Address head, Address link) {
  constexpr size_t kMaxLinks = 10'000;
  uint64_t count = 0;
  Address previous = head;
  for (size_t i = 0; link != head && i < kMaxLinks; ++i) {
    const std::optional<UvJob> job = memory.Read<UvJob>(link - offsetof(UvJob, next));
    if (!job || job->previous != previous) return 0;
    // The default loop is among the library's variables too, with rings of its own.
    if (library.Contains(job->work) && library.Contains(job->done) && !library.Contains(link))
      ++count;
    previous = link;
    link = job->next;
  }
  return count;
}

// The queue's head has no exported name. It is among the library's few variables, which end at most
// a page after its file does.
uint64_t CountQueuedUvJobs(const Scene& scene, Address code) {
  const Module* library = scene.symbols().ModuleAt(code);
  if (library == nullptr) return 0;
  const Address start = library->end - 2 * kPageSize;
  const auto words = scene.memory.ReadArray<Address>(start, 3 * kPageSize / sizeof(Address));
  uint64_t count = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    if (scene.process.MappingAt(words[i]) == nullptr) continue;
    const Address head = start + i * sizeof(Address);
    count = std::max(count, CountUvJobsFrom(scene.memory, *library, head, words[i]));
  }
  return count;
}

}  // namespace

Runtime LibuvRuntime() {
  static const CallTable kCalls{.own = {"libuv.so*", "uv_*"},
                                .calls =
                                    {
                                        {.functions = {"uv_library_shutdown"},
                                         .advice = "finish or wake every job before the process "
                                                   "exits, since exit joins the pool's threads."},
                                    },
                                .pool = LibraryPool{.name = "libuv's thread pool",
                                                    .loop_functions = {"uv_run"},
                                                    .post_key = Address{libuv::kPoolKey},
                                                    .count_queued = CountQueuedUvJobs}};
  return {.calls = &kCalls};
}

}  // namespace waitgraph
