/* Tasks: coroutines or chains of callbacks, which hold and await things while they move between
 * threads. In C, any address identifies one. */
#ifndef WAITGRAPH_ANNOTATIONS_TASKS_H_
#define WAITGRAPH_ANNOTATIONS_TASKS_H_

#include "claims.h"
#include "executors.h"
#include "locks.h"

/* It is suspended until it first resumes. `executor` is where it must do that, or NULL. */
WAITGRAPH_INLINE_ void waitgraph_task_create(const void* task, const char* name,
                                             const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_TASK_CREATE, task, executor, name, 0, 0);
}
WAITGRAPH_INLINE_ void waitgraph_task_resume_on(const void* task, const void* executor) {
  waitgraph_relate_(WAITGRAPH_OP_TASK_RESUME_ON, task, executor);
}

/* Bracket each stretch that it runs on a thread. Suspend it before another thread can resume it. */
WAITGRAPH_INLINE_ void waitgraph_task_resume(const void* task) {
  waitgraph_note_(WAITGRAPH_OP_TASK_RESUME, task);
}
WAITGRAPH_INLINE_ void waitgraph_task_suspend(const void* task) {
  waitgraph_note_(WAITGRAPH_OP_TASK_SUSPEND, task);
}

/* It may be running or suspended. */
WAITGRAPH_INLINE_ void waitgraph_task_end(const void* task) {
  waitgraph_note_(WAITGRAPH_OP_TASK_END, task);
}

/* A wait for the task to finish. With WAITGRAPH_LOCK_TRY, something else can end it too. */
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_await_task(const void* task, int flags) {
  return waitgraph_send_(WAITGRAPH_OP_AWAIT_TASK, task, WAITGRAPH_NULL_, WAITGRAPH_NULL_, 0, flags);
}

/* For a lock that belongs to a task and not to its thread. Holding it ends the wait for it. */
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_wait_for_async_lock(const void* lock, int flags) {
  return waitgraph_send_(WAITGRAPH_OP_WAIT_FOR_ASYNC_LOCK, lock, WAITGRAPH_NULL_, WAITGRAPH_NULL_,
                         0, flags);
}
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_hold_async_lock(const void* lock, int flags) {
  return waitgraph_send_(WAITGRAPH_OP_HOLD_ASYNC_LOCK, lock, WAITGRAPH_NULL_, WAITGRAPH_NULL_, 0,
                         flags);
}

#ifdef __cplusplus

namespace waitgraph {

class Task {
 public:
  WAITGRAPH_INLINE_ explicit Task(const char* name) { waitgraph_task_create(this, name, nullptr); }
  WAITGRAPH_INLINE_ Task(const char* name, const Executor& executor) {
    waitgraph_task_create(this, name, &executor);
  }
  WAITGRAPH_INLINE_ ~Task() { waitgraph_task_end(this); }
  WAITGRAPH_PINNED_(Task);

  WAITGRAPH_INLINE_ void ResumeOn(const Executor& executor) const {
    waitgraph_task_resume_on(this, &executor);
  }

 private:
  internal::Identity identity_;
};

// While it lives, the task runs: around a callback, or a coroutine's whole body.
class TaskScope {
 public:
  WAITGRAPH_INLINE_ explicit TaskScope(const Task& task) : task_(&task) {
    waitgraph_task_resume(task_);
  }
  WAITGRAPH_INLINE_ ~TaskScope() { waitgraph_task_suspend(task_); }
  WAITGRAPH_PINNED_(TaskScope);

 private:
  const void* task_;
};

// While it lives, the task is suspended: around a co_await that cannot take a Traced.
class SuspendScope {
 public:
  WAITGRAPH_INLINE_ explicit SuspendScope(const Task& task) : task_(&task) {
    waitgraph_task_suspend(task_);
  }
  WAITGRAPH_INLINE_ ~SuspendScope() { waitgraph_task_resume(task_); }
  WAITGRAPH_PINNED_(SuspendScope);

 private:
  const void* task_;
};

WAITGRAPH_INLINE_ Claim AwaitTask(const Task& task, int flags = 0) {
  return Claim(waitgraph_await_task(&task, flags));
}
WAITGRAPH_INLINE_ Claim WaitForAsyncLock(const void* lock, int flags = 0) {
  return Claim(waitgraph_wait_for_async_lock(lock, flags));
}
WAITGRAPH_INLINE_ Claim HoldAsyncLock(const void* lock, int flags = 0) {
  return Claim(waitgraph_hold_async_lock(lock, flags));
}

#if defined(__cpp_impl_coroutine) && defined(__cpp_concepts)

namespace internal {

template <typename Awaitable>
WAITGRAPH_INLINE_ decltype(auto) AwaiterOf(Awaitable&& awaitable) {
  if constexpr (requires { static_cast<Awaitable&&>(awaitable).operator co_await(); }) {
    return static_cast<Awaitable&&>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(static_cast<Awaitable&&>(awaitable)); }) {
    return operator co_await(static_cast<Awaitable&&>(awaitable));
  } else {
    return static_cast<Awaitable&&>(awaitable);
  }
}

template <typename Awaiter>
class TracedAwaiter {
 public:
  template <typename Awaitable>
  WAITGRAPH_INLINE_ TracedAwaiter(const Task& task, Awaitable&& awaitable)
      : task_(&task), awaiter_(AwaiterOf(static_cast<Awaitable&&>(awaitable))) {}
  // await_suspend has thrown, or the suspended coroutine is being destroyed.
  WAITGRAPH_INLINE_ ~TracedAwaiter() { Resume(); }
  WAITGRAPH_PINNED_(TracedAwaiter);

  WAITGRAPH_INLINE_ bool await_ready() { return awaiter_.await_ready(); }

  template <typename Handle>
  WAITGRAPH_INLINE_ auto await_suspend(Handle coroutine) {
    is_suspended_ = true;
    waitgraph_task_suspend(task_);
    return awaiter_.await_suspend(coroutine);
  }

  WAITGRAPH_INLINE_ decltype(auto) await_resume() {
    Resume();
    return awaiter_.await_resume();
  }

 private:
  WAITGRAPH_INLINE_ void Resume() {
    if (is_suspended_) waitgraph_task_resume(task_);
    is_suspended_ = false;
  }

  const void* task_;
  Awaiter awaiter_;
  bool is_suspended_ = false;
};

}  // namespace internal

// co_await Traced(task, awaitable) marks the task as suspended for as long as it really is. The
// result refers to the awaitable, so await it in the same expression.
template <typename Awaitable>
WAITGRAPH_INLINE_ auto Traced(const Task& task, Awaitable&& awaitable) {
  using Awaiter = decltype(internal::AwaiterOf(static_cast<Awaitable&&>(awaitable)));
  return internal::TracedAwaiter<Awaiter>(task, static_cast<Awaitable&&>(awaitable));
}

#endif

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_TASKS_H_ */
