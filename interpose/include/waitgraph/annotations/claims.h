/* A claim says that the running task, or else this thread, holds, awaits or serves something. It
 * lasts until it is ended, which any thread may do. */
#ifndef WAITGRAPH_ANNOTATIONS_CLAIMS_H_
#define WAITGRAPH_ANNOTATIONS_CLAIMS_H_

#include "channel.h"

/* 0 stands for none, and may be ended too. */
typedef int64_t waitgraph_claim;

/* End a hold before letting go of the lock. */
WAITGRAPH_INLINE_ void waitgraph_claim_end(waitgraph_claim claim) {
  waitgraph_send_(WAITGRAPH_OP_CLAIM_END, WAITGRAPH_NULL_, WAITGRAPH_NULL_, WAITGRAPH_NULL_, claim,
                  0);
}

/* The lease of a named lock now runs for this long again. */
WAITGRAPH_INLINE_ void waitgraph_claim_renew(waitgraph_claim claim, int lease_ms) {
  waitgraph_send_(WAITGRAPH_OP_CLAIM_RENEW, WAITGRAPH_NULL_, WAITGRAPH_NULL_, WAITGRAPH_NULL_,
                  claim, lease_ms);
}

#ifdef __cplusplus

namespace waitgraph {

class [[nodiscard]] Claim {
 public:
  Claim() = default;
  WAITGRAPH_INLINE_ explicit Claim(waitgraph_claim claim) : claim_(claim) {}
  WAITGRAPH_INLINE_ Claim(Claim&& other) noexcept : claim_(other.claim_) { other.claim_ = 0; }
  WAITGRAPH_INLINE_ Claim& operator=(Claim&& other) noexcept {
    const waitgraph_claim taken = other.claim_;
    other.claim_ = 0;
    End();
    claim_ = taken;
    return *this;
  }
  WAITGRAPH_INLINE_ ~Claim() { End(); }

  WAITGRAPH_INLINE_ void End() {
    if (claim_ != 0) waitgraph_claim_end(claim_);
    claim_ = 0;
  }
  WAITGRAPH_INLINE_ void Renew(int lease_ms) const { waitgraph_claim_renew(claim_, lease_ms); }

 private:
  waitgraph_claim claim_ = 0;
};

}  // namespace waitgraph

#endif /* __cplusplus */
#endif /* WAITGRAPH_ANNOTATIONS_CLAIMS_H_ */
