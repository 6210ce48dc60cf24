/* Locks and calls between services. Their names are matched across processes and hosts, by all of
 * their first 1,024 bytes. A duration of 0 stands for none. */
#ifndef WAITGRAPH_ANNOTATIONS_SERVICES_H_
#define WAITGRAPH_ANNOTATIONS_SERVICES_H_

#include "claims.h"
#include "locks.h"

/* Spans every attempt, if the lock is polled. Holding the lock ends it. */
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_wait_for_named_lock(const char* name, int timeout_ms,
                                                                int flags) {
  return waitgraph_send_(WAITGRAPH_OP_WAIT_FOR_NAMED_LOCK, WAITGRAPH_NULL_, WAITGRAPH_NULL_, name,
                         timeout_ms, flags);
}

/* Lock orders are checked by class. For a NULL class, that is the name up to its last colon. */
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_hold_named_lock(const char* name,
                                                            const char* lock_class, int lease_ms,
                                                            int flags) {
  return waitgraph_send_(WAITGRAPH_OP_HOLD_NAMED_LOCK, WAITGRAPH_NULL_, lock_class, name, lease_ms,
                         flags);
}

/* The caller's end of a call: its wait for the reply. */
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_call_service(const char* service,
                                                         const char* request_id, int deadline_ms) {
  return waitgraph_send_(WAITGRAPH_OP_CALL_SERVICE, WAITGRAPH_NULL_, service, request_id,
                         deadline_ms, 0);
}

/* The callee's end, until it replies. `deadline_ms` is what is left of the caller's, if known. */
WAITGRAPH_INLINE_ waitgraph_claim waitgraph_serve_request(const char* request_id, int deadline_ms) {
  return waitgraph_send_(WAITGRAPH_OP_SERVE_REQUEST, WAITGRAPH_NULL_, WAITGRAPH_NULL_, request_id,
                         deadline_ms, 0);
}

#ifdef __cplusplus

namespace waitgraph {

struct NamedWaitOptions {
  int timeout_ms = 0;
  int flags = 0;
};

struct NamedLockOptions {
  int lease_ms = 0;
  const char* lock_class = nullptr;
  int flags = 0;
};

struct CallOptions {
  int deadline_ms = 0;
};

WAITGRAPH_INLINE_ Claim WaitForNamedLock(const char* name, NamedWaitOptions options = {}) {
  return Claim(waitgraph_wait_for_named_lock(name, options.timeout_ms, options.flags));
}
WAITGRAPH_INLINE_ Claim HoldNamedLock(const char* name, NamedLockOptions options = {}) {
  return Claim(
      waitgraph_hold_named_lock(name, options.lock_class, options.lease_ms, options.flags));
}
WAITGRAPH_INLINE_ Claim CallService(const char* service, const char* request_id,
                                    CallOptions options = {}) {
  return Claim(waitgraph_call_service(service, request_id, options.deadline_ms));
}
WAITGRAPH_INLINE_ Claim ServeRequest(const char* request_id, CallOptions options = {}) {
  return Claim(waitgraph_serve_request(request_id, options.deadline_ms));
}

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_SERVICES_H_ */
