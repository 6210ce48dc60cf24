#include "interpose/evidence/channel_table.h"

#include <algorithm>

#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kBucketBits = 9;
constexpr size_t kChannelsPerBucket = 4;
constexpr size_t kSignalCells = 4096;

struct Bucket {
  ShortLock lock;
  Channel channels[kChannelsPerBucket];
};

// Two channels can write one at once, which the checksum shows.
struct SignalCell {
  uint64_t origin;  // The source and its segments.
  uint64_t way;     // The hops and the turn.
  uint64_t checksum;
};

struct ChannelTable {
  uint32_t last_id;
  Bucket buckets[size_t{1} << kBucketBits];
  SignalCell signals[kSignalCells];
};

ChannelTable* channel_table;

Bucket& BucketOf(ledger::Pointer address) {
  return channel_table->buckets[Mix(0, address) >> (64 - kBucketBits)];
}

Channel* FindIn(Bucket& bucket, ledger::Pointer address) {
  for (Channel& channel : bucket.channels) {
    if (Load(channel.address) == address) return &channel;
  }
  return nullptr;
}

// A future has no rivals to watch for, and nothing tells when it or a futex is gone.
int WorthOf(const Channel& channel) {
  if (channel.address == 0) return 0;
  if (channel.kind == ChannelKind::kFuture) return channel.signals != 0 ? 1 : 2;
  return channel.has_been_taken && channel.kind != ChannelKind::kFutex ? 4 : 3;
}

SignalCell& CellOfSignal(uint32_t channel, uint64_t index) {
  return channel_table->signals[((Mix(0, channel) >> 32) + index) % kSignalCells];
}

uint64_t ChecksumOf(uint32_t channel, uint64_t index, uint64_t origin, uint64_t way) {
  return Mix(Mix(origin, index << 32 | channel), way);
}

}  // namespace

void ResetChannelTable() {
  if (channel_table != nullptr) Sys(SYS_munmap, channel_table, sizeof(ChannelTable));
  channel_table = static_cast<ChannelTable*>(MapPrivate(sizeof(ChannelTable)));
}

ChannelLock::ChannelLock(const Recording& /*recording*/, ledger::Pointer address) {
  if (channel_table == nullptr || address == 0) return;
  Bucket& bucket = BucketOf(address);
  Channel* channel = FindIn(bucket, address);
  if (channel == nullptr || !bucket.lock.Acquire()) return;
  lock_ = &bucket.lock;
  if (channel->address == address) channel_ = channel;
}

ChannelLock::ChannelLock(const Recording& recording, ledger::Pointer address, ChannelKind kind,
                         uint32_t number) {
  if (channel_table == nullptr || address == 0) return;
  Bucket& bucket = BucketOf(address);
  if (!bucket.lock.Acquire()) return;
  lock_ = &bucket.lock;
  channel_ = FindIn(bucket, address);
  if (channel_ != nullptr && channel_->kind == kind && channel_->number == number) return;
  if (channel_ == nullptr) {
    channel_ = std::ranges::min_element(bucket.channels, {}, WorthOf);
    // Its later rivals would go unseen.
    if (channel_->address != 0 && channel_->has_been_taken &&
        channel_->kind != ChannelKind::kFuture) {
      LogRival(recording, channel_->id, ledger::kUsedAsLock);
    }
  }
  *channel_ = {
      .address = address, .id = Add(channel_table->last_id, 1) + 1, .kind = kind, .number = number};
}

void AddSignal(Channel& channel, const Progress& progress) {
  SignalCell& cell = CellOfSignal(channel.id, ++channel.signals);
  const uint64_t origin = uint64_t{progress.source} << 32 | progress.segments;
  const uint64_t way = uint64_t{progress.hops} << 32 | channel.turn;
  Store(cell.origin, origin);
  Store(cell.way, way);
  Store(cell.checksum, ChecksumOf(channel.id, channel.signals, origin, way));
}

SentSignal FindSignal(uint32_t channel, uint64_t index) {
  const SignalCell& cell = CellOfSignal(channel, index);
  const uint64_t origin = Load(cell.origin);
  const uint64_t way = Load(cell.way);
  if (Load(cell.checksum) != ChecksumOf(channel, index, origin, way)) return {};
  const auto high = [](uint64_t word) { return static_cast<uint32_t>(word >> 32); };
  return {{high(origin), static_cast<uint32_t>(origin), high(way)}, static_cast<uint32_t>(way)};
}

}  // namespace waitgraph::shim
