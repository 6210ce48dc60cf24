#include "interpose/recorder/waits.h"

#include <ctime>

#include "interpose/recorder/stamp.h"

namespace waitgraph::shim {
namespace {

using ledger::Slot;
using ledger::Wait;

uint64_t CoarseNowMs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return AsWord(now.tv_sec) * 1000 + AsWord(now.tv_nsec) / 1'000'000;
}

// A wait that is no shallower on the stack than a new one was left by longjmp.
void DropAbandonedWaits(Slot& slot, uint64_t sp) {
  while (slot.wait_depth > 0 && slot.wait_depth <= ledger::kMaxNestedWaits) {
    const Wait& wait = slot.waits[slot.wait_depth - 1];
    if (wait.is_scope != 0 || wait.site.sp() > sp) return;
    --slot.wait_depth;
  }
}

}  // namespace

uint64_t NowUs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return AsWord(now.tv_sec) * 1'000'000 + AsWord(now.tv_nsec) / 1000;
}

WaitLevel PushWait(const WaitRequest& request, const Caller& caller) {
  ThreadState& thread = thread_state;
  Slot& slot = OwnSlot();
  Store(slot.sequence, slot.sequence + 1);
  DropAbandonedWaits(slot, caller.sp);
  if (slot.wait_depth < ledger::kMaxNestedWaits) {
    Wait& wait = slot.waits[slot.wait_depth];
    const bool is_retry = wait.token != 0 && wait.token == thread.timed_out_token &&
                          wait.object.address == request.object.address;
    wait.object = request.object;
    for (size_t i = 0; i < ledger::kMaxTargets; ++i) {
      wait.targets[i] = request.may_be_call ? thread.posts[i].queue : ledger::Object{};
    }
    wait.is_scope = request.is_scope ? 1 : 0;
    wait.retries = is_retry ? wait.retries + 1 : 0;
    if (!is_retry) {
      wait.mutex =
          request.object.kind == ledger::Kind::kCondvar ? request.mutex : request.last_released;
      wait.token = slot.sequence;
      wait.since_ms = CoarseNowMs();
    }
    CaptureSite(thread, caller, wait.site);
  }
  thread.timed_out_token = 0;
  Store(slot.wait_depth, slot.wait_depth + 1);
  return slot.wait_depth;
}

void PopWait(WaitLevel level, bool timed_out) {
  Slot& slot = OwnSlot();
  // The wait may belong to the parent's ledger, if what it enclosed has forked.
  if (level == kNoWait || level > slot.wait_depth) return;
  Store(slot.wait_depth, level - 1);
  Store(slot.sequence, slot.sequence + 1);
  const bool may_retry = timed_out && level <= ledger::kMaxNestedWaits;
  thread_state.timed_out_token = may_retry ? slot.waits[level - 1].token : 0;
}

bool IsInsideScope() {
  const Slot& slot = OwnSlot();
  return slot.wait_depth > ledger::kMaxNestedWaits ||
         (slot.wait_depth > 0 && slot.waits[slot.wait_depth - 1].is_scope != 0);
}

WaitLevel BeginWait(const WaitRequest& request, const Caller& caller) {
  const Recording recording;
  return recording ? PushWait(request, caller) : kNoWait;
}

void EndWait(WaitLevel level, bool timed_out) {
  if (level == kNoWait) return;
  if (const Recording recording; recording) PopWait(level, timed_out);
}

}  // namespace waitgraph::shim
