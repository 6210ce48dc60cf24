/* How an annotation reaches the shim. Nothing here is for direct use. */
#ifndef WAITGRAPH_ANNOTATIONS_CHANNEL_H_
#define WAITGRAPH_ANNOTATIONS_CHANNEL_H_

#include <stddef.h>
#include <stdint.h>

/* The numbers never change their meaning. Each family has a hundred. */
enum {
  WAITGRAPH_OP_EXECUTOR_CREATE = 1,
  WAITGRAPH_OP_EXECUTOR_DESTROY = 2,
  WAITGRAPH_OP_SERVE_BEGIN = 3,
  WAITGRAPH_OP_SERVE_END = 4,
  WAITGRAPH_OP_SYNC_CALL_BEGIN = 5,
  WAITGRAPH_OP_SYNC_CALL_END = 6,
  WAITGRAPH_OP_EXPECT_ON = 7,
  WAITGRAPH_OP_POSTED = 8,

  WAITGRAPH_OP_SET_NAME = 100,
  WAITGRAPH_OP_EXPECT_NO_LOCKS_HELD = 101,
  WAITGRAPH_OP_LOCK_WAIT = 102,
  WAITGRAPH_OP_LOCK_GAVE_UP = 103,
  WAITGRAPH_OP_LOCK_ACQUIRED = 104,
  WAITGRAPH_OP_LOCK_RELEASE = 105,
  WAITGRAPH_OP_LOCK_DESTROY = 106,

  WAITGRAPH_OP_OBJECT_CREATE = 200,
  WAITGRAPH_OP_OBJECT_REUSE = 201,
  WAITGRAPH_OP_OBJECT_BIND = 202,
  WAITGRAPH_OP_OBJECT_ADOPT_THREAD = 203,
  WAITGRAPH_OP_OBJECT_CLOSE = 204,
  WAITGRAPH_OP_OBJECT_DRAIN_BEGIN = 205,
  WAITGRAPH_OP_OBJECT_DRAIN_END = 206,
  WAITGRAPH_OP_OBJECT_JOINED = 207,
  WAITGRAPH_OP_OBJECT_DESTROY = 208,
  WAITGRAPH_OP_OBJECT_BORROW = 209,
  WAITGRAPH_OP_OBJECT_GIVE_BACK = 210,
  WAITGRAPH_OP_WORK_QUEUED = 211,
  WAITGRAPH_OP_WORK_DROPPED = 212,
  WAITGRAPH_OP_WORK_BEGIN = 213,
  WAITGRAPH_OP_WORK_END = 214,

  WAITGRAPH_OP_STEP_CREATE = 300,
  WAITGRAPH_OP_STEP_AFTER = 301,
  WAITGRAPH_OP_STEP_QUEUED = 302,
  WAITGRAPH_OP_STEP_BEGIN = 303,
  WAITGRAPH_OP_STEP_END = 304,
  WAITGRAPH_OP_STEP_COMPLETE = 305,
  WAITGRAPH_OP_STEP_WAIT_BEGIN = 306,
  WAITGRAPH_OP_STEP_WAIT_END = 307,
  WAITGRAPH_OP_STEP_DESTROY = 308,

  WAITGRAPH_OP_TASK_CREATE = 400,
  WAITGRAPH_OP_TASK_RESUME_ON = 401,
  WAITGRAPH_OP_TASK_RESUME = 402,
  WAITGRAPH_OP_TASK_SUSPEND = 403,
  WAITGRAPH_OP_TASK_END = 404,

  WAITGRAPH_OP_CLAIM_END = 500,
  WAITGRAPH_OP_CLAIM_RENEW = 501,
  WAITGRAPH_OP_AWAIT_TASK = 502,
  WAITGRAPH_OP_WAIT_FOR_ASYNC_LOCK = 503,
  WAITGRAPH_OP_HOLD_ASYNC_LOCK = 504,
  WAITGRAPH_OP_WAIT_FOR_NAMED_LOCK = 505,
  WAITGRAPH_OP_HOLD_NAMED_LOCK = 506,
  WAITGRAPH_OP_CALL_SERVICE = 507,
  WAITGRAPH_OP_SERVE_REQUEST = 508
};

#ifdef __cplusplus
#define WAITGRAPH_INLINE_ inline __attribute__((always_inline))
#define WAITGRAPH_NULL_ nullptr
#else
#define WAITGRAPH_INLINE_ static __inline__ __attribute__((always_inline))
#define WAITGRAPH_NULL_ NULL
#endif

/* A plain weak symbol would be fixed at null when a non-PIE program is linked. */
#if !defined(__linux__) || defined(WAITGRAPH_DISABLE)
#elif defined(__x86_64__)
#define WAITGRAPH_LOAD_SHIM_                     \
  "{movq waitgraph_annotate@GOTPCREL(%%rip), %0" \
  "|mov %0, QWORD PTR [rip + waitgraph_annotate@GOTPCREL]}"
#elif defined(__aarch64__)
#define WAITGRAPH_LOAD_SHIM_ \
  "adrp %0, :got:waitgraph_annotate\n\tldr %0, [%0, :got_lo12:waitgraph_annotate]"
#endif

WAITGRAPH_INLINE_ int64_t waitgraph_send_(int operation, const void* object, const void* other,
                                          const char* text, int64_t number, int flags) {
  int64_t result = 0;
#ifdef WAITGRAPH_LOAD_SHIM_
  int64_t (*shim)(int, const void*, const void*, const char*, int64_t, int) = WAITGRAPH_NULL_;
  __asm__(".weak waitgraph_annotate\n\t" WAITGRAPH_LOAD_SHIM_ : "=r"(shim));
  if (__builtin_expect(shim != WAITGRAPH_NULL_, 0)) {
    result = shim(operation, object, other, text, number, flags);
    __asm__ __volatile__(""); /* A tail call would hide the caller's line. */
  }
#else
  (void)operation, (void)object, (void)other, (void)text, (void)number, (void)flags;
#endif
  return result;
}

WAITGRAPH_INLINE_ void waitgraph_relate_(int operation, const void* object, const void* other) {
  waitgraph_send_(operation, object, other, WAITGRAPH_NULL_, 0, 0);
}

WAITGRAPH_INLINE_ void waitgraph_note_(int operation, const void* object) {
  waitgraph_relate_(operation, object, WAITGRAPH_NULL_);
}

#ifdef __cplusplus
namespace waitgraph { /* NOLINT(*-nested-namespaces) */
namespace internal {

/* An empty class could share its address with another. */
struct __attribute__((unused)) Identity {
  char byte = 0;
};

}  // namespace internal
}  // namespace waitgraph

/* For a class whose address is its identity, or whose life is a scope. */
#define WAITGRAPH_PINNED_(Class) \
  Class(const Class&) = delete;  \
  Class& operator=(const Class&) = delete /* NOLINT(bugprone-macro-parentheses) */
#endif

#endif /* WAITGRAPH_ANNOTATIONS_CHANNEL_H_ */
