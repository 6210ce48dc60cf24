#include "interpose/evidence/queues.h"

#include "interpose/core/holds.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/served_queues.h"

namespace waitgraph::shim {
namespace {

using ledger::Object;
using ledger::ServedQueue;

// A task runs at least a call and a few frames below the loop that took it from the queue.
constexpr uint64_t kTaskDepth = 32;

Touch TouchQueue(const Object& queue, Marks& marks) {
  return {queue, static_cast<uint32_t>(++marks.feature_word)};
}

}  // namespace

void NoteQueueTouch(const Recording& recording, ledger::Pointer mutex, Marks& marks,
                    const Caller& caller) {
  const Touch touch = TouchQueue(QueueBehind(mutex, GenerationOf(marks.stamp)), marks);
  const ServedQueue* served = FindServedQueue(recording, touch.queue);
  if (served == nullptr || caller.sp + kTaskDepth <= served->take_sp) {
    NotePost(recording, touch);
  } else if ((marks.stamp & kIdledOn) != 0 ||
             IsSameObject(CurrentTake(recording).queue, touch.queue)) {
    NoteTake(recording, touch);
  }
}

const WaitTargets* NotePark(const Recording& recording, ledger::Pointer condvar,
                            const ledger::Hold& hold, Marks& marks) {
  const Object queue = QueueBehind(hold.lock.address, GenerationOf(marks.stamp));
  Object& current = CurrentTake(recording).queue;
  ForgetPostTo(recording, queue);
  // A reply's mutex is new, and nobody but its waiter has used it yet. No worker idles under a
  // lock.
  const bool under_lock = HoldsOtherLocks(recording, hold.lock.address);
  const bool may_be_reply = (marks.stamp & kIdledOn) == 0 &&
                            (under_lock || (WasFirstTakenByThisThread(recording, marks.stamp) &&
                                            !IsSameObject(current, queue)));
  const WaitTargets* called = may_be_reply ? ClaimPosts(recording, queue.address) : nullptr;
  const bool is_reply = called != nullptr;
  if (!is_reply) ForgetPosts(recording);
  if (under_lock) return called;

  // A worker's first wait can look like one for a reply, so both kinds count as serving.
  marks.stamp |= is_reply ? kParkedOn : kParkedOn | kIdledOn;
  ServedQueue& served = NoteIdling(recording, queue, hold.site.sp());
  served.condvar = condvar;
  if (served.parks == 1 && !is_reply) RefreshOwnName(recording);
  if (!is_reply || current.kind == ledger::Kind::kNone) current = queue;
  return called;
}

void NoteUnpark(const Recording& recording, ledger::Pointer mutex, Marks& marks) {
  const Object queue = QueueBehind(mutex, GenerationOf(marks.stamp));
  Touch& take = CurrentTake(recording);
  if (IsSameObject(take.queue, queue)) take = TouchQueue(queue, marks);
}

void NoteCondvarDestroyed(const Recording& recording, ledger::Pointer condvar) {
  Touch& take = CurrentTake(recording);
  for (ServedQueue& served : OwnSlot(recording).served) {
    if (served.condvar != condvar) continue;
    if (IsSameObject(take.queue, served.queue)) take = {};
    served = {};
  }
}

}  // namespace waitgraph::shim
