// The parts of Ledger that say who could end a wait.
#include <algorithm>
#include <bit>

#include "libwaitgraph/ledger/ledger.h"

namespace waitgraph {
namespace {

void AddThreads(ledger::ThreadSet& set, const ledger::ThreadSet& more) {
  for (size_t i = 0; i < std::size(set.words); ++i) set.words[i] |= more.words[i];
  set.has_large_serial |= more.has_large_serial;
}

}  // namespace

bool SignalHistory::MayInclude(uint32_t serial) const {
  constexpr uint32_t kBits = ledger::ThreadSet::kBits;
  return (serial < kBits || threads.has_large_serial != 0) &&
         (threads.words[serial % kBits / 64] >> serial % 64 & 1) != 0;
}

int SignalHistory::BitCount() const {
  int count = 0;
  for (const uint64_t word : threads.words) count += std::popcount(word);
  return count;
}

std::optional<SignalHistory> Ledger::SignalsOf(Address object) const {
  constexpr size_t kTable = offsetof(ledger::Root, signallers);
  if (header_.sizes.root <= kTable) return std::nullopt;
  const auto place = memory().Read<Address>(
      InRoot(kTable + ledger::SignallerBucketOf(Raw(object)) * sizeof(ledger::Pointer)));
  // A bucket may have found no room.
  if (place == Address{} && DroppedCount() == 0) return SignalHistory();
  const auto bucket = place ? memory().Read<ledger::SignallerBucket>(*place) : std::nullopt;
  if (!bucket) return std::nullopt;
  SignalHistory history;
  for (size_t i = 0; i < ledger::kObjectsPerBucket; ++i) {
    const ledger::Signallers& record = bucket->objects[i];
    if (bucket->addresses[i] != Raw(object)) continue;
    AddThreads(history.threads, record.threads);
    if (!history.record && record.last.address == Raw(object) &&
        record.last.checksum == WakeChecksum(record.last)) {
      history.record = record;
    }
  }
  const size_t bit = ledger::EvictionBit(Raw(object));
  const bool may_have_been_evicted = (bucket->evicted_addresses[bit / 64] >> bit % 64 & 1) != 0;
  if (may_have_been_evicted) AddThreads(history.threads, bucket->evicted_threads);
  history.is_exact = !may_have_been_evicted && history.threads.has_large_serial == 0;
  return history;
}

std::vector<Address> Ledger::SharedSignalled() const {
  const auto count = RootField<uint32_t>(offsetof(ledger::Root, shared_signalled_count));
  return memory().ReadArray<Address>(InRoot(offsetof(ledger::Root, shared_signalled)),
                                     std::min<size_t>(count, ledger::kSharedSignalled));
}

bool Ledger::IsExiting() const {
  return RootField<uint32_t>(offsetof(ledger::Root, is_exiting)) != 0;
}

std::vector<ledger::LostThread> Ledger::LostThreads() const {
  const auto count = RootField<uint32_t>(offsetof(ledger::Root, lost_thread_count));
  return memory().ReadArray<ledger::LostThread>(
      RootField<Address>(offsetof(ledger::Root, lost_threads)),
      std::min<size_t>(count, ledger::kMaxLostThreads));
}

uint32_t Ledger::ForkSite() const { return RootField<uint32_t>(offsetof(ledger::Root, fork_site)); }

}  // namespace waitgraph
