#include "interpose/recorder/fork.h"

#include <algorithm>
#include <span>

#include "interpose/recorder/holds.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/slots.h"

namespace waitgraph::shim {
namespace {

using ledger::Hold;

struct SavedHold {
  ledger::ThreadName thread;
  Hold hold;
};

template <typename Record>
class PrivateCopy {
 public:
  // Calls `for_each` twice: to count, and to copy.
  template <typename ForEach>
  void Fill(ForEach for_each) {
    Discard();
    for_each([&](const Record&) { ++capacity_; });
    if (capacity_ == 0) return;
    capacity_ += kSlack;
    records_ = static_cast<Record*>(MapPrivate(capacity_ * sizeof(Record)));
    if (records_ == nullptr) return;
    for_each([&](const Record& record) {
      if (size_ < capacity_) records_[size_++] = record;
    });
  }

  void Discard() {
    if (records_ != nullptr) Sys(SYS_munmap, records_, capacity_ * sizeof(Record));
    *this = {};
  }

  std::span<const Record> records() const { return {records_, size_}; }

 private:
  static constexpr size_t kSlack = 64;  // Other threads go on between the two passes.

  Record* records_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

thread_local PrivateCopy<SavedHold> saved_holds;
thread_local PrivateCopy<ledger::Label> saved_labels;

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

}  // namespace

void SaveStateBeforeFork() {
  const Recording recording;
  if (!recording) return;
  Store(LedgerRoot().has_forked, 1);
  thread_state.tid_before_fork = OwnSlot().thread.tid;
  saved_holds.Fill([](auto visit) { ForEachInheritedHold(visit); });
  saved_labels.Fill([](auto visit) {
    for (uint64_t at = Load(LedgerRoot().labels); at != 0; at = At<ledger::Label>(at)->next) {
      visit(*At<ledger::Label>(at));
    }
  });
}

void DiscardStateAfterFork() {
  saved_holds.Discard();
  saved_labels.Discard();
}

void RestoreStateAfterFork() {
  ThreadSlot* own = ClaimSlot();
  if (own == nullptr) return;
  AdoptSlot(*own);
  for (auto rest = saved_holds.records(); !rest.empty();) {
    const ledger::ThreadName& thread = rest.front().thread;
    const auto end = std::ranges::find_if(
        rest, [&](const SavedHold& saved) { return saved.thread.serial != thread.serial; });
    const std::span holds(rest.begin(), end);
    if (thread.tid == thread_state.tid_before_fork) {
      for (const SavedHold& saved : holds) InheritHold(saved.hold);
    } else {
      AddLostThread(holds);
    }
    rest = rest.subspan(holds.size());
  }
  for (const ledger::Label& saved : saved_labels.records()) {
    ledger::Label* label = LabelFor(At<void>(saved.address));
    if (label == nullptr) break;
    const ledger::Pointer next = label->next;
    *label = saved;
    label->next = next;
    label->servers = label->has_been_served = 0;
    label->last_server = OwnSlot().thread;
  }
  DiscardStateAfterFork();
}

}  // namespace waitgraph::shim
