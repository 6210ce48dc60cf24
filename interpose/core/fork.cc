#include "interpose/core/fork.h"

#include <pthread.h>

#include <algorithm>
#include <span>

#include "interpose/core/holds.h"
#include "interpose/core/hooks.h"
#include "interpose/core/points.h"
#include "interpose/core/private_copy.h"
#include "interpose/core/slots.h"
#include "interpose/core/threads.h"
#include "interpose/platform/mappings.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;

struct SavedHold {
  ledger::ThreadName thread;
  Hold hold;
};

thread_local PrivateCopy<SavedHold> saved_holds;

template <typename Visit>
void ForEachInheritedHold(Visit visit) {
  FindSlotIf([&](const ThreadSlot& slot) {
    const size_t capacity = Load(slot.shared.hold_capacity);
    for (const Hold& hold : std::span(At<const Hold>(Load(slot.shared.holds)), capacity)) {
      if (hold.lock.state == ledger::HoldState::kFree) break;
      // A process-shared lock stays the parent's, and glibc starts pthread_once afresh.
      if (hold.lock.state == ledger::HoldState::kHeld && hold.lock.kind != ledger::Kind::kOnce &&
          (hold.lock.mode & ledger::kProcessShared) == 0) {
        visit(SavedHold{slot.shared.thread, hold});
      }
    }
    return false;
  });
}

// A lock in shared memory stays the parent's, whatever its kind. The program has said which mutexes
// and rwlocks may be there, but the others have no room to say so.
bool IsCopiedByFork(const Hold& hold) {
  const ledger::Kind kind = hold.lock.kind;
  if (kind == ledger::Kind::kMutex || kind == ledger::Kind::kRwlock) return true;
  const Sharing sharing = SharingOf(hold.lock.address);
  if (sharing == Sharing::kUnknown && kind == ledger::Kind::kSpinlock) {
    NoteGap(ledger::Gap::kForgottenHolders);
    return false;
  }
  return sharing != Sharing::kShared;
}

void AddLostThread(std::span<const SavedHold> saved) {
  ThreadSlot* slot = ClaimSlot();
  auto* holds = static_cast<Hold*>(Allocate(saved.size() * sizeof(Hold), Purpose::kLiveState));
  if (slot == nullptr || holds == nullptr) return;
  std::ranges::transform(saved, holds, &SavedHold::hold);
  const uint32_t serial = slot->shared.thread.serial;
  slot->shared.thread = saved.front().thread;
  slot->shared.thread.serial = serial;
  slot->shared.holds = AsWord(holds);
  slot->shared.hold_capacity = saved.size();
  Store(slot->shared.state, ledger::SlotState::kLostInFork);
}

void SaveStateBeforeFork() {
  ReachPoint(PointKind::kFork, 0, ThisCaller());
  const Recording recording;
  if (!recording) return;
  Store(LedgerRoot().has_forked, 1);
  recording.thread().tid_before_fork = OwnSlot(recording).thread.tid;
  if (Load(recording.slot().stack_span) == 0) recording.thread().window = {};
  saved_holds.Fill([](auto visit) { ForEachInheritedHold(visit); });
  hooks::BeforeFork(recording);
}

void ResumeParent() {
  saved_holds.Discard();
  hooks::AfterForkInParent();
}

void StartChild() {
  // Where the kernel cannot wipe the page, this does.
  if (thread_state.slot == nullptr || thread_state.slot->shared.thread.tid != OwnTid()) {
    fork_page = {};
  }
  if (const Recording recording; recording) RefreshOwnName(recording);
}

}  // namespace

void WatchForks() { pthread_atfork(SaveStateBeforeFork, ResumeParent, StartChild); }

void RestoreStateAfterFork(const Recording& recording) {
  if (recording.thread().tid_before_fork == 0) return;
  saved_holds.KeepIf([](const SavedHold& saved) { return IsCopiedByFork(saved.hold); });
  for (auto rest = saved_holds.records(); !rest.empty();) {
    const ledger::ThreadName& thread = rest.front().thread;
    const auto end = std::ranges::find_if(
        rest, [&](const SavedHold& saved) { return saved.thread.serial != thread.serial; });
    const std::span holds(rest.begin(), end);
    if (thread.tid == recording.thread().tid_before_fork) {
      for (const SavedHold& saved : holds) InheritHold(recording, saved.hold);
    } else {
      AddLostThread(holds);
    }
    rest = rest.subspan(holds.size());
  }
  saved_holds.Discard();
  hooks::AfterForkInChild(recording);
}

}  // namespace waitgraph::shim
