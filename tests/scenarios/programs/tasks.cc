// Coroutines and chains of callbacks, on a loop that is declared.
#include <coroutine>
#include <future>
#include <latch>
#include <memory>
#include <utility>

#include "tests/scenarios/programs/declared_worker.h"

std::mutex journal_mu;

namespace {

using waitgraph::Claim;
using waitgraph::Task;
using waitgraph::TaskScope;
using waitgraph::Traced;

struct Coroutine {
  struct promise_type {
    Coroutine get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

struct MoveTo : std::suspend_always {
  explicit MoveTo(DeclaredWorker& to) : loop(to) {}
  void await_suspend(std::coroutine_handle<> coroutine) const { loop.Post(coroutine); }
  DeclaredWorker& loop;
};

// It is awaitable through a conversion, and gives a value.
struct Answer {
  auto operator co_await() const {
    struct Awaiter : std::suspend_always {
      static bool await_suspend(std::coroutine_handle<> /*coroutine*/) { return false; }
      static int await_resume() { return 42; }
    };
    return Awaiter{};
  }
};

// For one loop. A waiter polls it, so that its task keeps passing through the thread.
struct PolledLock {
  bool is_locked = false;
};

Coroutine TakeBoth(DeclaredWorker& io, const char* name, PolledLock& first, PolledLock& second,
                   std::latch& done) {
  const Task task(name, io.executor());
  const TaskScope run(task);
  std::vector<Claim> holds;
  for (PolledLock* lock : {&first, &second}) {
    const Claim wait = waitgraph::WaitForAsyncLock(lock);  // @task_waits
    do {
      Pause();
      co_await Traced(task, MoveTo(io));
    } while (std::exchange(lock->is_locked, true));
    holds.push_back(waitgraph::HoldAsyncLock(lock));  // @task_takes
  }
  holds.clear();
  first.is_locked = second.is_locked = false;
  done.count_down();
}

struct Park : std::suspend_always {
  explicit Park(std::coroutine_handle<>& in) : slot(in) {}
  void await_suspend(std::coroutine_handle<> coroutine) const { slot = coroutine; }
  std::coroutine_handle<>& slot;
};

// It is correct, but for the await without Traced. Each kKind is a function of its own.
template <int kKind>
Coroutine UpdateUntraced(std::coroutine_handle<>& slot, bool& is_locked) {
  const Task task("update");
  const TaskScope run(task);
  co_await Park(slot);
  const Claim wait = waitgraph::WaitForAsyncLock(&is_locked);
  if (is_locked) co_await Traced(task, Park(slot));
  is_locked = true;
  const Claim hold = waitgraph::HoldAsyncLock(&is_locked);
  co_await Traced(task, Park(slot));
  is_locked = false;
}

template <int kOtherKind>
void UpdateTwiceUntraced() {
  std::coroutine_handle<> first, second;
  bool is_locked = false;
  UpdateUntraced<0>(first, is_locked);
  UpdateUntraced<kOtherKind>(second, is_locked);
  first.resume();
  second.resume();
  Linger();
  first.resume();
  second.resume();
  second.resume();
}

Coroutine StartUntraced(const Task& task, std::coroutine_handle<>& slot) {
  const TaskScope run(task);
  co_await Park(slot);
}

Coroutine StartChildren(int depth) {
  const Task task("parent");
  const TaskScope run(task);
  if (depth > 0) StartChildren(depth - 1);
  co_return;
}

Coroutine Flush(DeclaredWorker& io, bool is_under_lock, std::latch& done) {
  const Task task("flush", io.executor());
  const TaskScope run(task);
  std::unique_lock lock(journal_mu);  // @flush_locks
  if (!is_under_lock) lock.unlock();
  co_await Traced(task, MoveTo(io));  // @flush_suspends
  if (is_under_lock) lock.unlock();
  const int answer = co_await Traced(task, Answer());
  Check(answer == 42, "the awaited value comes through");
  done.count_down();
}

// Blocks until a callback has run on `io`.
VISIBLE void BlockOnFetch(DeclaredWorker& io, void (*work)()) {
  const auto fetch = std::make_shared<Task>("fetch", io.executor());  // @fetch_created
  const auto done = std::make_shared<std::promise<void>>();
  io.Post([=] {
    const TaskScope run(*fetch);
    work();
    done->set_value();
  });
  const Claim wait = waitgraph::AwaitTask(*fetch);  // @blocks_on_task
  done->get_future().wait();
}

PolledLock checking;
PolledLock savings;

void Transfer(PolledLock& first, PolledLock& second) {
  DeclaredWorker io("io");
  std::latch done(2);
  waitgraph::SetName(&checking, "checking");
  io.Post([&] {
    TakeBoth(io, "save", checking, savings, done);
    TakeBoth(io, "spend", first, second, done);
  });
  done.wait();
}

void FlushOnLoop(bool is_under_lock) {
  DeclaredWorker io("io");
  std::latch done(1);
  std::mutex loop_mu;  // The thread's own locks are not the task's.
  io.Post([&] {
    const std::lock_guard lock(loop_mu);
    Flush(io, is_under_lock, done);
  });
  done.wait();
}

}  // namespace

SCENARIO(cycle_of_async_locks) { Transfer(savings, checking); }
SCENARIO(async_locks_in_order) { Transfer(checking, savings); }
SCENARIO(mutex_across_suspension) { FlushOnLoop(true); }
SCENARIO(no_mutex_across_suspension) { FlushOnLoop(false); }

SCENARIO(polling_for_a_slow_task) {
  DeclaredWorker io("io");
  const Task slow("slow", io.executor());
  Claim hold;
  io.Call([&] {
    const TaskScope run(slow);
    savings.is_locked = true;
    hold = waitgraph::HoldAsyncLock(&savings);
  });
  std::latch done(1);
  io.Post([&] { TakeBoth(io, "save", checking, savings, done); });
  Linger();
  io.Post([&] {
    hold.End();
    savings.is_locked = false;
  });
  done.wait();
}

SCENARIO(loop_blocks_on_its_own_task) {
  DeclaredWorker io("io");
  io.Call([&] { BlockOnFetch(io, Linger); });
}

SCENARIO(other_thread_blocks_on_task) {
  DeclaredWorker io("io");
  io.Post(Linger);
  BlockOnFetch(io, Linger);
}

SCENARIO(task_needs_the_blocked_threads_lock) {
  DeclaredWorker io("io");
  const std::lock_guard lock(journal_mu);
  BlockOnFetch(io, [] { const std::lock_guard needed(journal_mu); });
}

SCENARIO(pool_blocks_on_its_own_tasks) {
  const waitgraph::Executor pool("pool");
  Meeting both(2);
  const auto serve = [&] {
    const waitgraph::ServeScope scope(pool);
    both.Arrive();
    const Task part("part", pool);
    const Claim wait = waitgraph::AwaitTask(part);
    std::latch(1).wait();
  };
  RunTogether({{"first", serve}, {"second", serve}});
}

SCENARIO(task_awaits_a_task_that_needs_its_lock) {
  const Task parent("parent");
  const Task child("child");
  std::vector<Claim> claims;
  {
    const TaskScope run(parent);
    claims.push_back(waitgraph::HoldAsyncLock(&savings));
    claims.push_back(waitgraph::AwaitTask(child));
  }
  {
    const TaskScope run(child);
    claims.push_back(waitgraph::WaitForAsyncLock(&savings));
  }
  for (;;) Pause();
}

SCENARIO(loop_stops_with_tasks_suspended) {
  DeclaredWorker io("io");
  const Task idle("idle", io.executor());
  Claim hold;
  io.Call([&] {
    const TaskScope run(idle);
    hold = waitgraph::HoldAsyncLock(&savings);
  });
  io.Stop();
  Linger();
}

SCENARIO(task_resumed_twice) {
  const Task task("twice");
  waitgraph_task_resume(&task);
  waitgraph_task_resume(&task);
}

SCENARIO(await_without_traced) { UpdateTwiceUntraced<0>(); }
SCENARIO(awaits_without_traced_in_two_functions) { UpdateTwiceUntraced<1>(); }

SCENARIO(thread_awaits_a_task_without_traced) {
  const Task task("untraced");
  std::coroutine_handle<> slot;
  StartUntraced(task, slot);
  std::thread resumer([&] {
    Linger();
    slot.resume();
  });
  const Claim wait = waitgraph::AwaitTask(task);
  resumer.join();
}

SCENARIO(tasks_start_inside_each_other) {
  StartChildren(20);
  StartChildren(20);
}
