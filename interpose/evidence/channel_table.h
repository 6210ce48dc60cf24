// The semaphores, barriers, condition variables and futexes that threads wait on, with their most
// recent signals. It has a fixed size, and what it has no room for puts nothing in sequence.
#pragma once

#include <cstdint>

#include "interpose/core/order_log.h"
#include "interpose/core/recording.h"
#include "interpose/core/short_lock.h"

namespace waitgraph::shim {

enum class ChannelKind : uint8_t { kCondition, kSemaphore, kBarrier, kFutex, kFuture };

struct Channel {
  ledger::Pointer address;
  uint32_t id;
  ChannelKind kind;
  bool has_third_signaller;
  bool has_been_taken;
  uint64_t signals;
  uint64_t takes;   // How many of the signals have been used up.
  uint32_t number;  // A semaphore's first value, a barrier's count, or the generation of `mutex`.
  uint32_t turn;    // See ledger::SequenceEntry.
  uint32_t last_signaller;
  uint32_t first_signallers[2];
  uint32_t last_idler;
  uint64_t idle_place;
  ledger::Pointer mutex;
};

struct SentSignal {
  Progress progress;
  uint32_t turn;
};

void ResetChannelTable();

// The channel at an address, for this thread alone. It is false if there is none.
class ChannelLock {
 public:
  ChannelLock(const Recording& recording, ledger::Pointer address);

  // Starts a new one unless there is one of this kind and number.
  ChannelLock(const Recording& recording, ledger::Pointer address, ChannelKind kind,
              uint32_t number);

  ~ChannelLock() {
    if (lock_ != nullptr) lock_->Release();
  }
  ChannelLock(const ChannelLock&) = delete;
  ChannelLock& operator=(const ChannelLock&) = delete;

  explicit operator bool() const { return channel_ != nullptr; }
  Channel& operator*() const { return *channel_; }
  Channel* operator->() const { return channel_; }

 private:
  ShortLock* lock_ = nullptr;
  Channel* channel_ = nullptr;
};

// Signals count from 1. They outlast their channel, until later ones need the room.
void AddSignal(Channel& channel, const Progress& progress);

// Its progress stands for nothing if it has been forgotten.
SentSignal FindSignal(uint32_t channel, uint64_t index);

}  // namespace waitgraph::shim
