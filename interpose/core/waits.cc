#include "interpose/core/waits.h"

#include "interpose/core/points.h"
#include "interpose/core/site.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

using ledger::Slot;
using ledger::Wait;

// A wait that is no shallower on the stack than a new one was left by longjmp.
void DropAbandonedWaits(Slot& slot, uint64_t sp) {
  while (slot.wait_depth > 0 && slot.wait_depth <= ledger::kMaxNestedWaits) {
    const Wait& wait = slot.waits[slot.wait_depth - 1];
    if (wait.is_scope != 0 || wait.site.sp() > sp) return;
    --slot.wait_depth;
  }
}

}  // namespace

WaitLevel PushWait(const Recording& recording, const WaitRequest& request, const Caller& caller) {
  ThreadState& thread = recording.thread();
  Slot& slot = OwnSlot(recording);
  Store(slot.sequence, slot.sequence + 1);
  DropAbandonedWaits(slot, caller.sp);
  if (slot.wait_depth < ledger::kMaxNestedWaits) {
    Wait& wait = slot.waits[slot.wait_depth];
    const bool is_retry = wait.token != 0 && wait.token == thread.timed_out_token &&
                          wait.object.address == request.object.address;
    wait.object = request.object;
    for (size_t i = 0; i < ledger::kMaxTargets; ++i) {
      wait.targets[i] = request.targets != nullptr ? (*request.targets)[i] : ledger::Object{};
    }
    wait.is_scope = request.is_scope ? 1 : 0;
    wait.retries = is_retry ? wait.retries + 1 : 0;
    if (!is_retry) {
      wait.mutex = request.mutex;
      wait.token = slot.sequence;
      wait.since_ms = CoarseNowMs();
    }
    CaptureSite(thread, caller, wait.site);
  }
  thread.timed_out_token = 0;
  Store(slot.wait_depth, slot.wait_depth + 1);
  return slot.wait_depth;
}

void PopWait(const Recording& recording, WaitLevel level, bool timed_out) {
  Slot& slot = OwnSlot(recording);
  // The wait may belong to the parent's ledger, if what it enclosed has forked.
  if (level == kNoWait || level > slot.wait_depth) return;
  Store(slot.wait_depth, level - 1);
  Store(slot.sequence, slot.sequence + 1);
  const bool may_retry = timed_out && level <= ledger::kMaxNestedWaits;
  recording.thread().timed_out_token = may_retry ? slot.waits[level - 1].token : 0;
}

bool IsInsideScope(const Recording& recording) {
  const Slot& slot = OwnSlot(recording);
  return slot.wait_depth > ledger::kMaxNestedWaits ||
         (slot.wait_depth > 0 && slot.waits[slot.wait_depth - 1].is_scope != 0);
}

WaitLevel BeginWait(const WaitRequest& request, const Caller& caller) {
  const bool is_join = request.object.kind == ledger::Kind::kThreadExit;
  ReachPoint(is_join ? PointKind::kJoin : PointKind::kWait, request.object.address, caller);
  const Recording recording;
  return recording ? PushWait(recording, request, caller) : kNoWait;
}

void EndWait(WaitLevel level, bool timed_out) {
  if (level == kNoWait) return;
  if (const Recording recording; recording) PopWait(recording, level, timed_out);
}

}  // namespace waitgraph::shim
