/* Names for locks, and home-made locks. */
#ifndef WAITGRAPH_ANNOTATIONS_LOCKS_H_
#define WAITGRAPH_ANNOTATIONS_LOCKS_H_

#include "channel.h"

#define WAITGRAPH_LOCK_SHARED 1 /* As one of several readers. */
#define WAITGRAPH_LOCK_TRY 2    /* By a try-lock, or with a timeout. */

/* Names the lock or condition variable at `object` until it is renamed. NULL removes the name. */
WAITGRAPH_INLINE_ void waitgraph_set_name(const void* object, const char* name) {
  waitgraph_send_(WAITGRAPH_OP_SET_NAME, object, WAITGRAPH_NULL_, name, 0, 0);
}

/* Reports `lock-held-dispatch` if this thread holds a lock. */
WAITGRAPH_INLINE_ void waitgraph_expect_no_locks_held(void) { /* NOLINT(*-redundant-void-arg) */
  waitgraph_note_(WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD, WAITGRAPH_NULL_);
}

/* --- Home-made locks --- */

/* Before blocking or spinning. Follow it with waitgraph_lock_acquired or waitgraph_lock_gave_up. */
WAITGRAPH_INLINE_ void waitgraph_lock_wait(const void* lock, int flags) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_WAIT, lock, WAITGRAPH_NULL_, WAITGRAPH_NULL_, 0, flags);
}
WAITGRAPH_INLINE_ void waitgraph_lock_gave_up(const void* lock) {
  waitgraph_note_(WAITGRAPH_OP_LOCK_GAVE_UP, lock);
}

/* After taking the lock, with or without a wait. */
WAITGRAPH_INLINE_ void waitgraph_lock_acquired(const void* lock, int flags) {
  waitgraph_send_(WAITGRAPH_OP_LOCK_ACQUIRED, lock, WAITGRAPH_NULL_, WAITGRAPH_NULL_, 0, flags);
}

/* Before letting it go. */
WAITGRAPH_INLINE_ void waitgraph_lock_release(const void* lock) {
  waitgraph_note_(WAITGRAPH_OP_LOCK_RELEASE, lock);
}

/* Tells the lock from a later one at its address. */
WAITGRAPH_INLINE_ void waitgraph_lock_destroy(const void* lock) {
  waitgraph_note_(WAITGRAPH_OP_LOCK_DESTROY, lock);
}

#ifdef __cplusplus

namespace waitgraph {

WAITGRAPH_INLINE_ void ExpectNoLocksHeld() { waitgraph_expect_no_locks_held(); }
WAITGRAPH_INLINE_ void SetName(const void* object, const char* name) {
  waitgraph_set_name(object, name);
}

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_LOCKS_H_ */
