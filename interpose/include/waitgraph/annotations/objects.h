/* Objects that shut down: running, closing, draining, joined, destroyed. In C, any address
 * identifies one. Annotate a change before other threads can learn of it. */
#ifndef WAITGRAPH_ANNOTATIONS_OBJECTS_H_
#define WAITGRAPH_ANNOTATIONS_OBJECTS_H_

#include "executors.h"

/* For an object with nothing to close or join, such as one that only lends or borrows. */
#define WAITGRAPH_OBJECT_NO_JOIN 1

/* What can be bound to an executor. */
#define WAITGRAPH_STAGE_WORK 1
#define WAITGRAPH_STAGE_CLOSE 2
#define WAITGRAPH_STAGE_DRAIN 4
#define WAITGRAPH_STAGE_DESTROY 8
#define WAITGRAPH_STAGE_STEPS 16 /* Its teardown steps that have no executor of their own. */
#define WAITGRAPH_STAGE_ALL 31

/* Stands for one queued task, and travels with it. It stays safe to use after its object's end. */
typedef struct waitgraph_ticket {
  const void* object_;
  int64_t generation_;
} waitgraph_ticket;

WAITGRAPH_INLINE_ void waitgraph_object_create(const void* object, const char* name, int flags) {
  waitgraph_send_(WAITGRAPH_OP_OBJECT_CREATE, object, WAITGRAPH_NULL_, name, 0, flags);
}

/* It is running again, as a new generation. Tasks of the old one may still be dropped. */
WAITGRAPH_INLINE_ void waitgraph_object_reuse(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_REUSE, object);
}

/* Reports `wrong-thread` if one of these stages runs outside the executor. */
WAITGRAPH_INLINE_ void waitgraph_object_bind(const void* object, const void* executor, int stages) {
  waitgraph_send_(WAITGRAPH_OP_OBJECT_BIND, object, executor, WAITGRAPH_NULL_, 0, stages);
}

/* The calling thread is, for the rest of its life, a worker that the object owns. */
WAITGRAPH_INLINE_ void waitgraph_object_adopt_thread(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_ADOPT_THREAD, object);
}

/* It accepts no more work. This, draining and joining may be repeated, from any thread. */
WAITGRAPH_INLINE_ void waitgraph_object_close(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_CLOSE, object);
}

/* Bracket this thread's wait for all of the object's tasks. */
WAITGRAPH_INLINE_ void waitgraph_object_drain_begin(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_DRAIN_BEGIN, object);
}
WAITGRAPH_INLINE_ void waitgraph_object_drain_end(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_DRAIN_END, object);
}

/* Nothing runs on it any more. */
WAITGRAPH_INLINE_ void waitgraph_object_joined(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_JOINED, object);
}

WAITGRAPH_INLINE_ void waitgraph_object_destroy(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_OBJECT_DESTROY, object);
}

/* The lender must live until the borrower gives it back or is destroyed. */
WAITGRAPH_INLINE_ void waitgraph_object_borrow(const void* borrower, const void* lender) {
  waitgraph_relate_(WAITGRAPH_OP_OBJECT_BORROW, borrower, lender);
}
WAITGRAPH_INLINE_ void waitgraph_object_give_back(const void* borrower, const void* lender) {
  waitgraph_relate_(WAITGRAPH_OP_OBJECT_GIVE_BACK, borrower, lender);
}

/* The object has accepted a task, which must begin or be dropped before the object's end.
 * `executor` is where it is queued: NULL for the object's own workers, or if that is unknown. */
WAITGRAPH_INLINE_ waitgraph_ticket waitgraph_work_queued(const void* object, const char* name,
                                                         const void* executor) {
  const waitgraph_ticket ticket = {
      object, waitgraph_send_(WAITGRAPH_OP_WORK_QUEUED, object, executor, name, 0, 0)};
  return ticket;
}
WAITGRAPH_INLINE_ void waitgraph_work_dropped(waitgraph_ticket ticket) {
  waitgraph_send_(WAITGRAPH_OP_WORK_DROPPED, ticket.object_, WAITGRAPH_NULL_, WAITGRAPH_NULL_,
                  ticket.generation_, 0);
}

/* A queued task starts on this thread. */
WAITGRAPH_INLINE_ void waitgraph_work_begin(waitgraph_ticket ticket) {
  waitgraph_send_(WAITGRAPH_OP_WORK_BEGIN, ticket.object_, WAITGRAPH_NULL_, WAITGRAPH_NULL_,
                  ticket.generation_, 0);
}

/* A task that has no ticket starts on this thread. That is allowed until the object is joined. */
WAITGRAPH_INLINE_ void waitgraph_callback_begin(const void* object, const char* name) {
  waitgraph_send_(WAITGRAPH_OP_WORK_BEGIN, object, WAITGRAPH_NULL_, name, 0, 1);
}

/* Ends either, on the thread that began it. */
WAITGRAPH_INLINE_ void waitgraph_work_end(const void* object) {
  waitgraph_note_(WAITGRAPH_OP_WORK_END, object);
}

#ifdef __cplusplus

namespace waitgraph {

using Ticket = waitgraph_ticket;

struct LifecycleOptions {
  bool needs_join = true;
};

// Make it a member of the object. Its address is its identity, and is what the C functions take.
class Lifecycle {
 public:
  WAITGRAPH_INLINE_ explicit Lifecycle(const char* name, LifecycleOptions options = {}) {
    waitgraph_object_create(this, name, options.needs_join ? 0 : WAITGRAPH_OBJECT_NO_JOIN);
  }
  WAITGRAPH_INLINE_ ~Lifecycle() { waitgraph_object_destroy(this); }
  WAITGRAPH_PINNED_(Lifecycle);

  WAITGRAPH_INLINE_ void BindTo(const Executor& executor, int stages = WAITGRAPH_STAGE_ALL) const {
    waitgraph_object_bind(this, &executor, stages);
  }
  WAITGRAPH_INLINE_ void AdoptThread() const { waitgraph_object_adopt_thread(this); }
  WAITGRAPH_INLINE_ void Borrow(const Lifecycle& lender) const {
    waitgraph_object_borrow(this, &lender);
  }
  WAITGRAPH_INLINE_ void GiveBack(const Lifecycle& lender) const {
    waitgraph_object_give_back(this, &lender);
  }

  WAITGRAPH_INLINE_ Ticket Queued(const char* name) const {
    return waitgraph_work_queued(this, name, nullptr);
  }
  WAITGRAPH_INLINE_ Ticket Queued(const char* name, const Executor& executor) const {
    return waitgraph_work_queued(this, name, &executor);
  }

  WAITGRAPH_INLINE_ void Close() const { waitgraph_object_close(this); }
  WAITGRAPH_INLINE_ void Joined() const { waitgraph_object_joined(this); }
  WAITGRAPH_INLINE_ void Reuse() const { waitgraph_object_reuse(this); }

 private:
  internal::Identity identity_;
};

WAITGRAPH_INLINE_ void Dropped(Ticket ticket) { waitgraph_work_dropped(ticket); }

// While it lives, this thread runs one of the object's tasks.
class WorkScope {
 public:
  WAITGRAPH_INLINE_ explicit WorkScope(Ticket ticket) : object_(ticket.object_) {
    waitgraph_work_begin(ticket);
  }
  // For a callback that has no ticket.
  WAITGRAPH_INLINE_ WorkScope(const Lifecycle& object, const char* name) : object_(&object) {
    waitgraph_callback_begin(object_, name);
  }
  WAITGRAPH_INLINE_ ~WorkScope() { waitgraph_work_end(object_); }
  WAITGRAPH_PINNED_(WorkScope);

 private:
  const void* object_;
};

// While it lives, this thread waits for all of the object's tasks.
class DrainScope {
 public:
  WAITGRAPH_INLINE_ explicit DrainScope(const Lifecycle& object) : object_(&object) {
    waitgraph_object_drain_begin(object_);
  }
  WAITGRAPH_INLINE_ ~DrainScope() { waitgraph_object_drain_end(object_); }
  WAITGRAPH_PINNED_(DrainScope);

 private:
  const void* object_;
};

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_OBJECTS_H_ */
