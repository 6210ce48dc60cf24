#include "interpose/evidence/awaited.h"

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/evidence/channel_table.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kSources = 64;
// The same news by another way counts, since a rival may yet discredit the first.
constexpr uint32_t kWaysPerNews = 4;

struct Receipt {
  Signal signal;
  uint32_t ways;
  uint32_t receiver;  // Tells it from what an earlier thread left in the slot.
};

struct Receipts {
  Signal tentative;
  ledger::Pointer tentative_mutex;
  Receipt latest[kSources];
};

PerSlot<Receipts> receipts;

Receipt& LatestFrom(const Recording& recording, uint32_t source) {
  const uint32_t offset = source >= ledger::kFirstInitialiser ? kSources / 2 : 0;
  return receipts.Of(recording.slot()).latest[(source + offset) % kSources];
}

bool IsFrom(const Recording& recording, const Receipt& receipt, uint32_t source) {
  return receipt.signal.progress.source == source &&
         receipt.receiver == OwnSlot(recording).thread.serial;
}

// How often the thread has already logged this news, or kWaysPerNews if there is no use in more.
uint32_t WaysKnown(const Recording& recording, const Signal& signal) {
  const Progress& progress = signal.progress;
  if (progress.segments == 0 || progress.source == OwnSlot(recording).thread.serial)
    return kWaysPerNews;
  const Receipt& known = LatestFrom(recording, progress.source);
  if (!IsFrom(recording, known, progress.source) ||
      known.signal.progress.segments < progress.segments)
    return 0;
  const bool is_same_way =
      known.signal.channel == signal.channel && known.signal.turn == signal.turn;
  return is_same_way || known.signal.channel == 0 ? kWaysPerNews : known.ways;
}

// A thread that waits under a lock may be keeping the other from ever getting to its signal.
bool IsWorthLogging(const Recording& recording, const Signal& signal) {
  return WaysKnown(recording, signal) < kWaysPerNews && !HoldsOtherLocks(recording, 0);
}

void Accept(const Recording& recording, const Signal& signal) {
  const uint32_t ways = WaysKnown(recording, signal);
  if (ways == kWaysPerNews) return;
  LatestFrom(recording, signal.progress.source) = {signal, signal.is_logged ? ways + 1 : ways,
                                                   OwnSlot(recording).thread.serial};
  if (signal.is_logged) LogAwaited(recording, signal.progress, signal.channel, signal.turn);
}

}  // namespace

void ReserveAwaited() { receipts.Reserve(); }

void ResetAwaited(const Recording& recording) { receipts.Of(recording.slot()).tentative = {}; }

void Await(const Recording& recording, const Signal& signal) {
  if (IsWorthLogging(recording, signal)) Accept(recording, signal);
}

void AwaitTentatively(const Recording& recording, const Signal& signal, ledger::Pointer mutex) {
  SettleWait(recording);
  if (!IsWorthLogging(recording, signal)) return;
  Receipts& own = receipts.Of(recording.slot());
  own.tentative = signal;
  own.tentative_mutex = mutex;
}

void RetractWait(const Recording& recording, ledger::Pointer address) {
  Signal& signal = receipts.Of(recording.slot()).tentative;
  if (signal.address == address) signal.address = 0;
}

WG_NOINLINE void SettleWait(const Recording& recording) {
  Signal& tentative = receipts.Of(recording.slot()).tentative;
  if (tentative.address == 0) return;
  Accept(recording, tentative);
  tentative.address = 0;
}

void SettleWaitBefore(const Recording& recording, const ledger::Hold& newest) {
  const Receipts& own = receipts.Of(recording.slot());
  if (own.tentative.address != 0 && own.tentative_mutex != newest.lock.address)
    SettleWait(recording);
}

uint32_t SegmentsAwaited(const Recording& recording, uint32_t serial) {
  const Receipt& known = LatestFrom(recording, serial);
  if (!IsFrom(recording, known, serial)) return 0;
  const Signal& signal = known.signal;
  if (signal.channel != 0) {
    const ChannelLock channel(recording, signal.address);
    if (channel && channel->id == signal.channel && channel->turn != signal.turn) return 0;
  }
  return signal.progress.segments;
}

}  // namespace waitgraph::shim
