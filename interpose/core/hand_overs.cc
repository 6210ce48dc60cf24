#include "interpose/core/hand_overs.h"

#include <algorithm>
#include <atomic>
#include <span>

#include "interpose/core/arena.h"
#include "interpose/core/record_table.h"

namespace waitgraph::shim {
namespace {

using ledger::kHandedOverLocks;
using ledger::kMoreHandedOverLocks;

// So that one family of locks leaves room for the others.
constexpr uint32_t kMostOfOneKind = kMoreHandedOverLocks / 2;

uint64_t claimed_hand_overs;
uint32_t hand_overs_by_kind[1U << kKindBits];
RecordTable<ledger::Object, 15> later_hand_overs;  // An index of Root::more_handed_over.

uint64_t HashOfLock(const ledger::Object& lock) {
  return Mix(Mix(0, lock.address), lock.generation);
}

// Null without room.
ledger::Object* LaterHandOver(uint64_t index) {
  ledger::Pointer& more = LedgerRoot().more_handed_over;
  if (index >= kMoreHandedOverLocks) return nullptr;
  if (Load(more) == 0) {
    void* room = Allocate(kMoreHandedOverLocks * sizeof(ledger::Object), Purpose::kLiveState);
    if (room == nullptr) return nullptr;
    CompareAndSwap(more, 0, AsWord(room));
  }
  return At<ledger::Object>(Load(more)) + index;
}

}  // namespace

void ResetHandOvers() {
  claimed_hand_overs = 0;
  std::ranges::fill(hand_overs_by_kind, 0);
  later_hand_overs.Reset();
}

bool IsHandedOver(const ledger::Object& lock) {
  const ledger::Root& root = LedgerRoot();
  const auto is_it = [&](const ledger::Object& known) { return IsSameObject(known, lock); };
  return Load(root.handed_over_count) != 0 &&
         ((Load(root.untrusted_kinds) & ledger::BitOfKind(lock.kind)) != 0 ||
          std::ranges::any_of(root.handed_over, is_it) ||
          later_hand_overs.Find(HashOfLock(lock)) != nullptr);
}

void NoteHandedOver(const Recording& /*recording*/, const ledger::Object& lock) {
  if (IsHandedOver(lock)) return;
  ledger::Root& root = LedgerRoot();
  // The entry is written before it is counted, since threads look only when the count changes.
  const bool has_room = Add(hand_overs_by_kind[static_cast<size_t>(lock.kind)], 1) < kMostOfOneKind;
  const uint64_t index = has_room ? Add(claimed_hand_overs, 1) : UINT64_MAX;
  if (index < kHandedOverLocks) {
    root.handed_over[index] = lock;
  } else if (ledger::Object* entry = LaterHandOver(index - kHandedOverLocks)) {
    *entry = lock;
    later_hand_overs.FindOrCreate(HashOfLock(lock), [entry] { return entry; });
  } else {
    std::atomic_ref(root.untrusted_kinds).fetch_or(ledger::BitOfKind(lock.kind));
  }
  Add(root.handed_over_count, 1);
}

}  // namespace waitgraph::shim
