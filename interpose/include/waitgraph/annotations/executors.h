/* Executors. In C, any address identifies one, such as that of its queue. */
#ifndef WAITGRAPH_ANNOTATIONS_EXECUTORS_H_
#define WAITGRAPH_ANNOTATIONS_EXECUTORS_H_

#include "channel.h"

#define WAITGRAPH_NO_LAYER (-2147483647 - 1)

/* Synchronous calls may only go to lower layers. Pass WAITGRAPH_NO_LAYER for no such rule. */
WAITGRAPH_INLINE_ void waitgraph_executor_create(const void* executor, const char* name,
                                                 int layer) {
  waitgraph_send_(WAITGRAPH_OP_EXECUTOR_CREATE, executor, WAITGRAPH_NULL_, name, layer, 0);
}
WAITGRAPH_INLINE_ void waitgraph_executor_destroy(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_EXECUTOR_DESTROY, executor);
}

/* Bracket the whole loop in which this thread runs the executor's tasks, idle time included. */
WAITGRAPH_INLINE_ void waitgraph_serve_begin(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_SERVE_BEGIN, executor);
}
WAITGRAPH_INLINE_ void waitgraph_serve_end(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_SERVE_END, executor);
}

/* Bracket this thread's wait for a task on the executor. */
WAITGRAPH_INLINE_ void waitgraph_sync_call_begin(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_SYNC_CALL_BEGIN, executor);
}
WAITGRAPH_INLINE_ void waitgraph_sync_call_end(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_SYNC_CALL_END, executor);
}

/* Reports `wrong-thread` unless this thread serves the executor. */
WAITGRAPH_INLINE_ void waitgraph_expect_on(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_EXPECT_ON, executor);
}

/* The executor has accepted a task or a deleter. Reports `dead-executor` if its last thread has
 * left it, and none serves it again. */
WAITGRAPH_INLINE_ void waitgraph_posted(const void* executor) {
  waitgraph_note_(WAITGRAPH_OP_POSTED, executor);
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
  WAITGRAPH_PINNED_(Executor);

 private:
  internal::Identity identity_;
};

// While it lives, this thread runs the executor's tasks.
class ServeScope {
 public:
  WAITGRAPH_INLINE_ explicit ServeScope(const Executor& executor) : executor_(&executor) {
    waitgraph_serve_begin(executor_);
  }
  WAITGRAPH_INLINE_ ~ServeScope() { waitgraph_serve_end(executor_); }
  WAITGRAPH_PINNED_(ServeScope);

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
  WAITGRAPH_PINNED_(SyncCallScope);

 private:
  const Executor* executor_;
};

WAITGRAPH_INLINE_ void ExpectOn(const Executor& executor) { waitgraph_expect_on(&executor); }
WAITGRAPH_INLINE_ void Posted(const Executor& executor) { waitgraph_posted(&executor); }

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_EXECUTORS_H_ */
