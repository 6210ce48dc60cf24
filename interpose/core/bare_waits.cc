#include "interpose/core/bare_waits.h"

#include "interpose/core/holds.h"

namespace waitgraph::shim {

BareWait::BareWait(const ledger::Object& object, const Caller& caller)
    : request_{.object = object}, caller_(caller) {
  const Recording recording;
  if (!recording) return;
  request_.targets = hooks::BeforeBareWait(recording, object, caller);
  request_.mutex = TakeLastReleasedMutex(recording).lock;
  level_ = PushWait(recording, request_, caller);
}

void BareWait::Finish(bool timed_out) const {
  const Recording recording;
  if (!recording || level_ == kNoWait) return;
  PopWait(recording, level_, timed_out);
  hooks::AfterBareWait(recording, request_, timed_out, caller_);
}

ConditionWait::ConditionWait(const void* condvar, Mutex mutex, int mode, const Caller& caller)
    : request_{.object = ObjectAt(condvar, ledger::Kind::kCondvar, mode)}, caller_(caller) {
  const Recording recording;
  if (!recording) return;
  request_.mutex = mutex.Identify(0);
  ledger::Hold* hold = FindHold(recording, mutex.address());
  if (hold != nullptr && mutex.HasStamp()) marks_ = &mutex.marks();
  request_.targets = hooks::BeforeConditionWait(recording, request_, hold, marks_);
  if (hold != nullptr) hold->lock.state = ledger::HoldState::kSuspended;
  level_ = PushWait(recording, request_, caller);
}

void ConditionWait::Finish(bool timed_out) const {
  const Recording recording;
  if (!recording || level_ == kNoWait) return;
  PopWait(recording, level_, timed_out);
  hooks::AfterConditionWait(recording, request_, marks_, timed_out, caller_);
  ledger::Hold* hold = FindHold(recording, At<void>(request_.mutex.address));
  if (hold == nullptr) return;
  hold->lock.state = ledger::HoldState::kHeld;
  if (hold + 1 != recording.thread().top) {
    // The relock came after the locks that were taken under this one.
    RemoveHold(recording, *hold);
    AddHold(recording, request_.mutex, caller_);
  }
}

OpaqueConditionWait::OpaqueConditionWait(const void* condition, const void* lock,
                                         const Caller& caller, const ledger::Object& wanted)
    : lock_(lock) {
  const Recording recording;
  if (!recording) return;
  WaitRequest request{.object = ObjectAt(condition, ledger::Kind::kCondvar), .is_scope = true};
  request.mutex = wanted;
  if (ledger::Hold* hold = wanted.address == 0 ? FindHold(recording, lock) : nullptr) {
    hold->lock.state = ledger::HoldState::kSuspended;
    request.mutex = hold->lock;
  }
  level_ = PushWait(recording, request, caller);
}

void OpaqueConditionWait::Finish(bool timed_out) const {
  const Recording recording;
  if (!recording) return;
  PopWait(recording, level_, timed_out);
  if (ledger::Hold* hold = FindHold(recording, lock_)) hold->lock.state = ledger::HoldState::kHeld;
}

}  // namespace waitgraph::shim
