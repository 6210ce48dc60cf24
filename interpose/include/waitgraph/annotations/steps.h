/* Teardown steps: ready, queued, invoking, waiting, completed. In C, any address identifies one. */
#ifndef WAITGRAPH_ANNOTATIONS_STEPS_H_
#define WAITGRAPH_ANNOTATIONS_STEPS_H_

#include "objects.h"

/* After an invocation it is waiting, until waitgraph_step_complete. Others complete on return. */
#define WAITGRAPH_STEP_ASYNC 1

/* It is part of the object's timeline, and may outlive the object. `executor` is where it must run,
 * or NULL. */
WAITGRAPH_INLINE_ void waitgraph_step_create(const void* step, const void* object, const char* name,
                                             const void* executor, int flags) {
  waitgraph_send_(WAITGRAPH_OP_STEP_CREATE, step, object, name, (intptr_t)executor, flags);
}
WAITGRAPH_INLINE_ void waitgraph_step_destroy(const void* step) {
  waitgraph_note_(WAITGRAPH_OP_STEP_DESTROY, step);
}

/* It may start only once the prerequisite has completed. */
WAITGRAPH_INLINE_ void waitgraph_step_after(const void* step, const void* prerequisite) {
  waitgraph_relate_(WAITGRAPH_OP_STEP_AFTER, step, prerequisite);
}

/* Its next invocation, or its completion, is queued on `executor`. NULL stands for its own. */
WAITGRAPH_INLINE_ void waitgraph_step_queued(const void* step, const void* executor) {
  waitgraph_relate_(WAITGRAPH_OP_STEP_QUEUED, step, executor);
}

/* Bracket an invocation. */
WAITGRAPH_INLINE_ void waitgraph_step_begin(const void* step) {
  waitgraph_note_(WAITGRAPH_OP_STEP_BEGIN, step);
}
WAITGRAPH_INLINE_ void waitgraph_step_end(const void* step) {
  waitgraph_note_(WAITGRAPH_OP_STEP_END, step);
}

WAITGRAPH_INLINE_ void waitgraph_step_complete(const void* step) {
  waitgraph_note_(WAITGRAPH_OP_STEP_COMPLETE, step);
}

/* Bracket the time for which this thread blocks until the step has completed. */
WAITGRAPH_INLINE_ void waitgraph_step_wait_begin(const void* step) {
  waitgraph_note_(WAITGRAPH_OP_STEP_WAIT_BEGIN, step);
}
WAITGRAPH_INLINE_ void waitgraph_step_wait_end(const void* step) {
  waitgraph_note_(WAITGRAPH_OP_STEP_WAIT_END, step);
}

#ifdef __cplusplus

namespace waitgraph {

struct StepOptions {
  const Executor* executor = nullptr;
  bool is_async = false;
};

class TeardownStep {
 public:
  WAITGRAPH_INLINE_ TeardownStep(const Lifecycle& object, const char* name,
                                 StepOptions options = {}) {
    waitgraph_step_create(this, &object, name, options.executor,
                          options.is_async ? WAITGRAPH_STEP_ASYNC : 0);
  }
  WAITGRAPH_INLINE_ ~TeardownStep() { waitgraph_step_destroy(this); }
  WAITGRAPH_PINNED_(TeardownStep);

  WAITGRAPH_INLINE_ void After(const TeardownStep& prerequisite) const {
    waitgraph_step_after(this, &prerequisite);
  }
  WAITGRAPH_INLINE_ void Queued() const { waitgraph_step_queued(this, nullptr); }
  WAITGRAPH_INLINE_ void Queued(const Executor& executor) const {
    waitgraph_step_queued(this, &executor);
  }
  WAITGRAPH_INLINE_ void Complete() const { waitgraph_step_complete(this); }

 private:
  internal::Identity identity_;
};

// While it lives, this thread invokes the step.
class StepScope {
 public:
  WAITGRAPH_INLINE_ explicit StepScope(const TeardownStep& step) : step_(&step) {
    waitgraph_step_begin(step_);
  }
  WAITGRAPH_INLINE_ ~StepScope() { waitgraph_step_end(step_); }
  WAITGRAPH_PINNED_(StepScope);

 private:
  const void* step_;
};

// While it lives, this thread blocks until the step has completed.
class StepWaitScope {
 public:
  WAITGRAPH_INLINE_ explicit StepWaitScope(const TeardownStep& step) : step_(&step) {
    waitgraph_step_wait_begin(step_);
  }
  WAITGRAPH_INLINE_ ~StepWaitScope() { waitgraph_step_wait_end(step_); }
  WAITGRAPH_PINNED_(StepWaitScope);

 private:
  const void* step_;
};

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_STEPS_H_ */
