#include "interpose/evidence/channels.h"

#include <algorithm>

#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/core/seen_chains.h"
#include "interpose/evidence/awaited.h"
#include "interpose/evidence/channel_table.h"

namespace waitgraph::shim {
namespace {

// Later turns are not logged, so only the first half can be shown to have had no rival.
constexpr uint32_t kLoggedTurns = 32;
constexpr uint64_t kEarlierPosts = 16;
constexpr uint32_t kLargestBarrier = 64;
constexpr size_t kCountedChannels = 32;
// What libstdc++ has in the word of a future that is awaited and not ready.
constexpr uint32_t kAwaitedFuture = 1U << 31;

// The condition variable on which the thread last waited, and where it took the mutex for that.
struct Idling {
  ledger::Pointer condvar;
  ledger::Pointer mutex;
  uint64_t pc;
  uint64_t sp;
  Ticket ticket;
  bool is_pooled;
  bool has_timed_out;
};

struct ChannelUse {
  Idling idling;
  bool was_signalled;  // In its latest condition wait.
  struct Count {
    uint32_t channel;
    uint32_t thread;
    uint64_t waits;
  } counts[kCountedChannels];
};

PerSlot<ChannelUse> channel_use;

uint32_t SerialOf(const Recording& recording) { return OwnSlot(recording).thread.serial; }

// How often the thread has waited on the channel, or less.
uint64_t& OwnWaits(const Recording& recording, const Channel& channel) {
  ChannelUse::Count& count = channel_use.Of(recording.slot()).counts[channel.id % kCountedChannels];
  if (count.channel != channel.id || count.thread != SerialOf(recording))
    count = {channel.id, SerialOf(recording), 0};
  return count.waits;
}

void BeginTurn(const Recording& recording, Channel& channel) {
  if (channel.turn < kLoggedTurns) LogRival(recording, channel.id, ++channel.turn);
}

void Discredit(const Recording& recording, Channel& channel) {
  if (channel.turn == ledger::kUsedAsLock) return;
  LogRival(recording, channel.id, channel.turn = ledger::kUsedAsLock);
}

void NoteSignaller(const Recording& recording, Channel& channel) {
  const uint32_t serial = SerialOf(recording);
  if (channel.last_signaller == serial) return;
  channel.last_signaller = serial;
  auto& [first, second] = channel.first_signallers;
  if (first == 0) {
    first = serial;
    return;
  }
  if (second == 0 && serial != first) second = serial;
  if (serial != first && serial != second && !std::exchange(channel.has_third_signaller, true) &&
      channel.turn == kLoggedTurns) {
    LogRival(recording, channel.id, kLoggedTurns + 1);
  }
  BeginTurn(recording, channel);
}

// A condition is changed under its mutex, and a waiter that comes late sees that without any
// signal. So a signal stands for no lock that was taken since. Released locks stay past the newest
// hold.
bool HasJustHeld(const Recording& recording, ledger::Pointer mutex) {
  return LastReleasedLock(recording).address == mutex ||
         (HoldsNothing(recording) ? recording.thread().top[1].lock.address == mutex
                                  : FindHold(recording, At<void>(mutex)) != nullptr);
}

Signal Receive(const Recording& recording, Channel& channel, uint64_t index) {
  const bool is_one_of_two =
      !channel.has_third_signaller && (channel.first_signallers[0] == SerialOf(recording) ||
                                       channel.first_signallers[1] == SerialOf(recording));
  if (channel.turn == ledger::kUsedAsLock) return {};
  const bool is_logged = channel.turn < kLoggedTurns / 2 || is_one_of_two;
  channel.has_been_taken |= is_logged;
  const SentSignal sent = FindSignal(channel.id, index);
  return {sent.progress, channel.kind == ChannelKind::kFuture ? 0 : channel.id, sent.turn,
          channel.address, is_logged};
}

// Threads that idle on one condition variable, in the same code, are the workers of a pool.
void NoteIdler(const Recording& recording, Channel& channel, Idling& idling) {
  if (recording.slot().start_routine == nullptr) return;
  const uint64_t place = Mix(idling.pc, recording.thread().stack.high - idling.sp);
  const uint32_t other = std::exchange(channel.last_idler, SerialOf(recording));
  if (std::exchange(channel.idle_place, place) != place || other == SerialOf(recording) ||
      std::exchange(idling.is_pooled, true)) {
    return;
  }
  LogPooled(recording, other);
  LogPooled(recording, SerialOf(recording));
}

WG_NOINLINE void DiscreditIfNested(const Recording& recording, const ledger::Hold& newest,
                                   Idling& idling) {
  if (!HoldsOtherLocks(recording, newest.lock.address)) return;
  idling.has_timed_out = false;
  const ChannelLock channel(recording, idling.condvar);
  if (channel && channel->id == idling.ticket.channel) Discredit(recording, *channel);
}

WG_NOINLINE void TakeWithoutWaiting(const Recording& recording, Idling& idling) {
  SettleWait(recording);
  const ChannelLock channel(recording, idling.condvar);
  if (!channel || channel->id != idling.ticket.channel || channel->takes == channel->signals) {
    // It must wait now. If it does not, it does not come here for one task at a time.
    idling.mutex = 0;
    return;
  }
  AwaitTentatively(recording, Receive(recording, *channel, ++channel->takes), idling.mutex);
}

}  // namespace

void ResetChannels() {
  channel_use.Reserve();
  ResetChannelTable();
}

void ResetChannelUse(const Recording& recording) { channel_use.Of(recording.slot()).idling = {}; }

void NoteSignal(const Recording& recording, ledger::Pointer address) {
  const ChannelLock channel(recording, address);
  if (!channel || channel->turn == ledger::kUsedAsLock) return;
  const ChannelKind kind = channel->kind;
  // A thread that gives back what it took uses it as a lock or a throttle.
  if ((kind == ChannelKind::kSemaphore || kind == ChannelKind::kFutex) &&
      OwnWaits(recording, *channel) != 0) {
    return Discredit(recording, *channel);
  }
  SettleWait(recording);
  if (kind != ChannelKind::kFuture) NoteSignaller(recording, *channel);
  const bool is_late = kind == ChannelKind::kCondition && !HasJustHeld(recording, channel->mutex);
  AddSignal(*channel, is_late ? Progress{} : PublishProgress(recording));
}

void CloseChannel(const Recording& recording, ledger::Pointer address) {
  if (const ChannelLock channel(recording, address); channel) Store(channel->address, 0);
}

void BeginConditionWait(const Recording& recording, const WaitRequest& wait,
                        const ledger::Hold* hold) {
  RetractWait(recording, wait.object.address);
  Idling& idling = channel_use.Of(recording.slot()).idling;
  idling = {.is_pooled = idling.is_pooled};
  const ChannelLock channel(recording, wait.object.address, ChannelKind::kCondition,
                            wait.mutex.generation);
  if (!channel || hold == nullptr || (wait.mutex.mode & ledger::kProcessShared) != 0) return;
  channel->mutex = wait.mutex.address;
  channel->takes = channel->signals;  // None of them has made the condition true.
  idling = {wait.object.address,
            wait.mutex.address,
            hold->site.pc,
            hold->site.sp(),
            {channel->id, 1, channel->signals + 1},
            idling.is_pooled};
  NoteIdler(recording, *channel, idling);
}

void EndConditionWait(const Recording& recording, const WaitRequest& wait, bool timed_out) {
  ChannelUse& use = channel_use.Of(recording.slot());
  use.idling.has_timed_out = timed_out;
  if (std::exchange(use.was_signalled, !timed_out) && timed_out)
    ForgetSeenChains(recording.thread());
  if (timed_out) return;
  const Ticket& ticket = use.idling.ticket;
  const ChannelLock channel(recording, wait.object.address);
  if (!channel || channel->id != ticket.channel || channel->signals < ticket.first) return;
  if (channel->takes < channel->signals) ++channel->takes;
  AwaitTentatively(recording, Receive(recording, *channel, std::max(channel->takes, ticket.first)),
                   wait.mutex.address);
}

void NoteWorkAfterTimeout(const Recording& recording, const ledger::Hold& newest) {
  Idling& idling = channel_use.Of(recording.slot()).idling;
  if (idling.has_timed_out) [[unlikely]]
    DiscreditIfNested(recording, newest, idling);
}

void NoteReturnToQueue(const Recording& recording, const ledger::Object& mutex,
                       const Caller& caller) {
  Idling& idling = channel_use.Of(recording.slot()).idling;
  if (mutex.address == idling.mutex && caller.pc == idling.pc && caller.sp == idling.sp)
    TakeWithoutWaiting(recording, idling);
}

void OpenSemaphore(ledger::Pointer address, uint32_t value) {
  const Recording recording;
  if (!recording) return;
  const ChannelLock channel(recording, address, ChannelKind::kSemaphore, value);
}

void NoteSemaphoreTaken(ledger::Pointer address) {
  const Recording recording;
  if (!recording) return;
  const ChannelLock channel(recording, address);
  if (!channel || channel->kind != ChannelKind::kSemaphore) return;
  // What other threads have taken does not count, since this one could have come before them.
  const uint64_t waits = ++OwnWaits(recording, *channel);
  if (waits <= channel->number || waits - channel->number > channel->signals) return;
  const uint64_t needed = waits - channel->number;
  const Signal last = Receive(recording, *channel, needed);
  Await(recording, last);
  if (needed != channel->signals || channel->first_signallers[1] == 0 || last.channel == 0 ||
      !last.is_logged)
    return;
  // It has needed every post so far, unless one more comes, from whichever thread.
  for (uint64_t back = 1; back < std::min(needed, kEarlierPosts); ++back) {
    Signal earlier = Receive(recording, *channel, needed - back);
    earlier.turn = last.turn;
    Await(recording, earlier);
  }
  channel->last_signaller = 0;
}

Ticket BeginFutexWait(ledger::Pointer address, uint32_t expected) {
  const Recording recording;
  // Inside a scope it belongs to a lock, or to something else that is known.
  if (!recording || IsInsideScope(recording)) return {};
  const ChannelKind kind = expected == kAwaitedFuture ? ChannelKind::kFuture : ChannelKind::kFutex;
  const ChannelLock channel(recording, address, kind, 0);
  if (!channel) return {};
  if (kind == ChannelKind::kFutex) ++OwnWaits(recording, *channel);
  return {channel->id, 1, channel->signals + 1};
}

void EndFutexWait(ledger::Pointer address, const Ticket& ticket) {
  const Recording recording;
  if (!recording) return;
  const ChannelLock channel(recording, address);
  if (!channel || channel->id != ticket.channel || channel->signals < ticket.first) return;
  Await(recording, Receive(recording, *channel, ticket.first));
}

void OpenBarrier(ledger::Pointer address, uint32_t count) {
  const Recording recording;
  if (!recording || count == 0 || count > kLargestBarrier) return;
  const ChannelLock channel(recording, address, ChannelKind::kBarrier, count);
}

Ticket ArriveAtBarrier(ledger::Pointer address) {
  const Recording recording;
  if (!recording) return {};
  const ChannelLock channel(recording, address);
  if (!channel || channel->kind != ChannelKind::kBarrier) return {};
  SettleWait(recording);
  const uint64_t round = channel->signals / channel->number;
  // A thread that missed a round could have taken another's place in it.
  if (std::exchange(OwnWaits(recording, *channel), round + 1) != round)
    BeginTurn(recording, *channel);
  AddSignal(*channel, PublishProgress(recording));
  channel->has_been_taken = true;
  if (channel->turn >= kLoggedTurns / 2) return {};
  return {channel->id, channel->number, round * channel->number + 1};
}

// The barrier may have been destroyed by now.
void LeaveBarrier(const Ticket& ticket) {
  const Recording recording;
  if (!recording || ticket.count == 0) return;
  const uint32_t turn = FindSignal(ticket.channel, ticket.first + ticket.count - 1).turn;
  for (uint32_t i = 0; i < ticket.count; ++i) {
    Await(recording, {FindSignal(ticket.channel, ticket.first + i).progress, ticket.channel, turn});
  }
}

}  // namespace waitgraph::shim
