/* Optional annotations, for what waitgraph cannot see from outside.
 *
 * Header-only, for C and C++, with nothing to link. Without the shim, each one is a load and a
 * predictable branch. Define WAITGRAPH_DISABLE to compile them away. Names are copied, and cut to
 * 63 bytes. */
#ifndef WAITGRAPH_ANNOTATIONS_H_
#define WAITGRAPH_ANNOTATIONS_H_

#include <stddef.h>

#define WAITGRAPH_NO_LAYER (-2147483647 - 1)

/* Flags for home-made locks. */
#define WAITGRAPH_LOCK_SHARED 1 /* As one of several readers. */
#define WAITGRAPH_LOCK_TRY 2    /* By a try-lock, or with a timeout. */

/* Up to the next heading, this is not for direct use. The numbers never change their meaning. */

enum {
  WAITGRAPH_OP_SET_NAME = 1,
  WAITGRAPH_OP_EXECUTOR_CREATE = 2,
  WAITGRAPH_OP_EXECUTOR_DESTROY = 3,
  WAITGRAPH_OP_SERVE_BEGIN = 4,
  WAITGRAPH_OP_SERVE_END = 5,
  WAITGRAPH_OP_SYNC_CALL_BEGIN = 6,
  WAITGRAPH_OP_SYNC_CALL_END = 7,
  WAITGRAPH_OP_EXPECT_ON = 8,
  WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD = 9,
  WAITGRAPH_OP_LOCK_WAIT = 10,
  WAITGRAPH_OP_LOCK_GAVE_UP = 11,
  WAITGRAPH_OP_LOCK_ACQUIRED = 12,
  WAITGRAPH_OP_LOCK_RELEASE = 13,
  WAITGRAPH_OP_LOCK_DESTROY = 14
};

#ifdef __cplusplus
#define WAITGRAPH_INLINE_ inline __attribute__((always_inline))
#define WAITGRAPH_NULL_ nullptr
#else
#define WAITGRAPH_INLINE_ static __inline__ __attribute__((always_inline))
#define WAITGRAPH_NULL_ NULL
#endif

WAITGRAPH_INLINE_ void waitgraph_send_(int operation, const void* object, const char* text,
                                       long number) {
#if defined(__linux__) && defined(__x86_64__) && !defined(WAITGRAPH_DISABLE)
  void (*shim)(int, const void*, const char*, long); /* NOLINT(*-init-variables) */
  /* A plain weak symbol would be fixed at null when a non-PIE program is linked. */
  __asm__(
      ".weak waitgraph_annotate\n\t"
      "{movq waitgraph_annotate@GOTPCREL(%%rip), %0"
      "|mov %0, QWORD PTR [rip + waitgraph_annotate@GOTPCREL]}"
      : "=r"(shim));
  if (__builtin_expect(shim != WAITGRAPH_NULL_, 0)) {
    shim(operation, object, text, number);
    __asm__ __volatile__(""); /* A tail call would hide the caller's line. */
  }
#else
  (void)operation, (void)object, (void)text, (void)number;
#endif
}

/* --- Names --- */

/* Names the lock or condition variable at `object` until it is renamed. NULL removes the name. */
WAITGRAPH_INLINE_ void waitgraph_set_name(const void* object, const char* name) {
  waitgraph_send_(WAITGRAPH_OP_SET_NAME, object, name, 0);
}

/* --- Executors: any address identifies one, such as that of its queue --- */

/* Synchronous calls may only go to lower layers. Pass WAITGRAPH_NO_LAYER for no such rule. */
WAITGRAPH_INLINE_ void waitgraph_executor_create(const void* executor, const char* name,
                                                 int layer) {
  waitgraph_send_(WAITGRAPH_OP_EXECUTOR_CREATE, executor, name, layer);
}
WAITGRAPH_INLINE_ void waitgraph_executor_destroy(const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_EXECUTOR_DESTROY, executor, WAITGRAPH_NULL_, 0);
}

/* Bracket the whole loop in which this thread runs the executor's tasks, idle time included. */
WAITGRAPH_INLINE_ void waitgraph_serve_begin(const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_SERVE_BEGIN, executor, WAITGRAPH_NULL_, 0);
}
WAITGRAPH_INLINE_ void waitgraph_serve_end(const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_SERVE_END, executor, WAITGRAPH_NULL_, 0);
}

/* Bracket this thread's wait for a task on the executor. */
WAITGRAPH_INLINE_ void waitgraph_sync_call_begin(const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_SYNC_CALL_BEGIN, executor, WAITGRAPH_NULL_, 0);
}
WAITGRAPH_INLINE_ void waitgraph_sync_call_end(const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_SYNC_CALL_END, executor, WAITGRAPH_NULL_, 0);
}

/* Reports `wrong-thread` unless this thread serves the executor. */
WAITGRAPH_INLINE_ void waitgraph_expect_on(const void* executor) {
  waitgraph_send_(WAITGRAPH_OP_EXPECT_ON, executor, WAITGRAPH_NULL_, 0);
}

/* Reports `lock-held-dispatch` if this thread holds a lock. */
WAITGRAPH_INLINE_ void waitgraph_expect_no_locks_held(void) { /* NOLINT(*-redundant-void-arg) */
  waitgraph_send_(WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD, WAITGRAPH_NULL_, WAITGRAPH_NULL_, 0);
}

/* --- Home-made locks --- */

/* Before blocking or spinning. Follow it with waitgraph_lock_acquired or waitgraph_lock_gave_up. */
WAITGRAPH_INLINE_ void waitgraph_lock_wait(const void* lock, int flags) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_WAIT, lock, WAITGRAPH_NULL_, flags);
}
WAITGRAPH_INLINE_ void waitgraph_lock_gave_up(const void* lock) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_GAVE_UP, lock, WAITGRAPH_NULL_, 0);
}

/* After taking the lock, with or without a wait. */
WAITGRAPH_INLINE_ void waitgraph_lock_acquired(const void* lock, int flags) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_ACQUIRED, lock, WAITGRAPH_NULL_, flags);
}

/* Before letting it go. */
WAITGRAPH_INLINE_ void waitgraph_lock_release(const void* lock) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_RELEASE, lock, WAITGRAPH_NULL_, 0);
}

/* Tells the lock from a later one at its address. */
WAITGRAPH_INLINE_ void waitgraph_lock_destroy(const void* lock) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_DESTROY, lock, WAITGRAPH_NULL_, 0);
}

#ifdef __cplusplus

namespace waitgraph {

struct ExecutorOptions {
  int layer = WAITGRAPH_NO_LAYER;
};

// Its address is its identity, and is what the C functions take.
class Executor {
 public:
  WAITGRAPH_INLINE_ explicit Executor(const char* name, ExecutorOptions options = {}) {
    waitgraph_executor_create(this, name, options.layer);
  }
  WAITGRAPH_INLINE_ ~Executor() { waitgraph_executor_destroy(this); }
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

 private:
  char identity_ = 0;  // An empty class could share its address with another.
};

// While it lives, this thread runs the executor's tasks.
class ServeScope {
 public:
  WAITGRAPH_INLINE_ explicit ServeScope(const Executor& executor) : executor_(&executor) {
    waitgraph_serve_begin(executor_);
  }
  WAITGRAPH_INLINE_ ~ServeScope() { waitgraph_serve_end(executor_); }
  ServeScope(const ServeScope&) = delete;
  ServeScope& operator=(const ServeScope&) = delete;

 private:
  const Executor* executor_;
};

// While it lives, this thread waits for the executor.
class SyncCallScope {
 public:
  WAITGRAPH_INLINE_ explicit SyncCallScope(const Executor& executor) : executor_(&executor) {
    waitgraph_sync_call_begin(executor_);
  }
  WAITGRAPH_INLINE_ ~SyncCallScope() { waitgraph_sync_call_end(executor_); }
  SyncCallScope(const SyncCallScope&) = delete;
  SyncCallScope& operator=(const SyncCallScope&) = delete;

 private:
  const Executor* executor_;
};

WAITGRAPH_INLINE_ void ExpectOn(const Executor& executor) { waitgraph_expect_on(&executor); }
WAITGRAPH_INLINE_ void ExpectNoLocksHeld() { waitgraph_expect_no_locks_held(); }
WAITGRAPH_INLINE_ void SetName(const void* object, const char* name) {
  waitgraph_set_name(object, name);
}

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_H_ */
