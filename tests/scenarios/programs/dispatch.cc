// libdispatch. Its own headers need Clang, so the few functions are declared here.
#include <cstdint>

#include "tests/scenarios/programs/scenario.h"

extern "C" {
using Work = void (*)(void*);
extern char _dispatch_queue_attr_concurrent;
extern char _NSConcreteGlobalBlock;
void* dispatch_queue_create(const char* label, void* attributes);
void dispatch_sync(void* queue, void* block);
void dispatch_sync_f(void* queue, void* context, Work work);
void dispatch_barrier_sync_f(void* queue, void* context, Work work);
void dispatch_async_f(void* queue, void* context, Work work);
void* dispatch_group_create();
void dispatch_group_async_f(void* group, void* queue, void* context, Work work);
intptr_t dispatch_group_wait(void* group, uint64_t timeout);
void dispatch_once_f(intptr_t* flag, void* context, Work work);
}

std::mutex model_mu;

namespace {

using Task = std::function<void()>;

Meeting both(2);

void Run(void* task) { (*static_cast<Task*>(task))(); }
void* Serial(const char* label) { return dispatch_queue_create(label, nullptr); }
void* Concurrent(const char* label) {
  return dispatch_queue_create(label, &_dispatch_queue_attr_concurrent);
}

VISIBLE void Sync(void* queue, Task task) {
  dispatch_sync_f(queue, &task, Run);  // @dispatch_sync
}

void AsyncAndWait(void* queue, Task task) {
  void* group = dispatch_group_create();
  dispatch_group_async_f(group, queue, &task, Run);
  dispatch_group_wait(group, UINT64_MAX);  // @group_wait
}

Task Nested(void* outer, void* inner) {
  return [=] {
    Sync(outer, [=] {
      both.Arrive();
      Sync(inner, [] {});
    });
  };
}

}  // namespace

SCENARIO(two_queues) {
  void* network = Serial("network");
  void* disk = Serial("disk");
  RunTogether({{"left", Nested(network, disk)}, {"right", Nested(disk, network)}});
}

SCENARIO(sync_to_own_queue) {
  void* queue = Serial("ui");
  AsyncAndWait(queue, [=] { Sync(queue, [] {}); });
}

SCENARIO(block_syncs_to_own_queue) {
  static void* const queue = Serial("ui");
  static struct {
    void* type = &_NSConcreteGlobalBlock;
    int32_t flags = 1 << 28;
    int32_t reserved = 0;
    Work invoke = [](void* self) { dispatch_sync(queue, self); };
  } block;
  dispatch_sync(queue, &block);
}

SCENARIO(worker_needs_held_lock) {
  static Task task = [] {
    both.Arrive();
    const std::lock_guard lock(model_mu);
  };
  void* queue = Serial("model");
  const std::lock_guard lock(model_mu);
  dispatch_async_f(queue, &task, Run);
  both.Arrive();
  Sync(queue, [] {});
}

SCENARIO(barrier_behind_reader) {
  void* queue = Concurrent("cache");
  RunTogether({{"reader",
                [=] {
                  Sync(queue, [] {
                    both.Arrive();
                    const std::lock_guard lock(model_mu);
                  });
                }},
               {"writer", [=] {
                  const std::lock_guard lock(model_mu);
                  both.Arrive();
                  dispatch_barrier_sync_f(queue, nullptr, [](void*) {});
                }}});
}

SCENARIO(sync_under_lock) {
  const std::lock_guard lock(model_mu);
  Sync(Serial("disk"), [] {});
}

SCENARIO(queues_call_each_other) {
  void* network = Serial("network");
  void* disk = Serial("disk");
  AsyncAndWait(network, [=] { Sync(disk, [] {}); });
  AsyncAndWait(disk, [=] { Sync(network, [] {}); });
}

SCENARIO(group_waits_on_own_queue) {
  void* queue = Serial("ui");
  Sync(queue, [=] { AsyncAndWait(queue, [] {}); });
}

SCENARIO(once_needs_held_lock) {
  static intptr_t setup_once;
  const auto setup = [] {
    dispatch_once_f(&setup_once, nullptr, [](void*) {
      both.Arrive();
      const std::lock_guard lock(model_mu);
    });
  };
  const std::lock_guard lock(model_mu);
  std::thread(setup).detach();
  both.Arrive();
  setup();
}

SCENARIO(correct) {
  void* upper = Serial("upper");
  void* lower = Serial("lower");
  void* cache = Concurrent("cache");
  const auto work = [=] {
    for (int i = 0; i < 200; ++i)
      AsyncAndWait(upper, [=] { Sync(lower, [=] { Sync(cache, [=] { Sync(cache, [] {}); }); }); });
  };
  RunTogether({{"one", work}, {"two", work}, {"slow", [=] { Sync(lower, Linger); }}});
}
