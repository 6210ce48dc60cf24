#include "interpose/core/freed_locks.h"

#include <algorithm>

#include "interpose/core/pthread_locks.h"
#include "interpose/platform/foreign_memory.h"

namespace waitgraph::shim {
namespace {

// An allocator soon gives the address out again. This tells even where nothing can be read.
bool IsAddressReused(std::span<const ledger::Hold> holds) {
  constexpr size_t kLookAhead = 8;
  const ledger::Object& lock = holds.front().lock;
  return std::ranges::any_of(
      holds.first(std::min(holds.size(), kLookAhead)), [&](const ledger::Hold& later) {
        return later.lock.state == ledger::HoldState::kHeld && later.lock.address == lock.address &&
               later.lock.generation != lock.generation;
      });
}

template <typename Bytes, typename IsHeld>
bool ReadsAsOver(uint64_t address, IsHeld is_held) {
  Bytes copy{};
  const Copied result = CopySafely(&copy, address, sizeof(copy));
  return result == Copied::kUnreadable || (result == Copied::kAll && !is_held(&copy));
}

}  // namespace

bool IsHoldOver(std::span<const ledger::Hold> holds, int32_t tid) {
  const ledger::Object& lock = holds.front().lock;
  if (lock.state != ledger::HoldState::kHeld || (lock.scratch & kStamped) == 0) return false;
  if (IsAddressReused(holds)) return true;
  if (lock.kind == Rwlock::kKind) {
    return ReadsAsOver<pthread_rwlock_t>(lock.address, [&](pthread_rwlock_t* copy) {
      return GenerationOf(Rwlock(copy).stamp()) == lock.generation;
    });
  }
  return ReadsAsOver<pthread_mutex_t>(lock.address, [&](pthread_mutex_t* copy) {
    // An elided lock has no owner.
    const int32_t owner = libc::OwnerOf(copy);
    return GenerationOf(Mutex(copy).stamp()) == lock.generation &&
           (tid == 0 || owner == 0 || owner == tid);
  });
}

}  // namespace waitgraph::shim
