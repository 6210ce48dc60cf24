#include "interpose/evidence/signallers.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/feature_state.h"
#include "interpose/core/holds.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

using ledger::SignallerBucket;
using ledger::Signallers;
using ledger::ThreadSet;

struct OwnSignals {
  ledger::Pointer recent[ledger::kRecentlySignalled];
  size_t count;
};

PerSlot<OwnSignals> own_signals;
uint32_t eviction_count;

void SetBits(uint64_t& word, uint64_t bits) {
  if ((Load(word) & bits) != bits) __atomic_fetch_or(&word, bits, __ATOMIC_RELEASE);
}

void Include(ThreadSet& set, uint32_t serial) {
  if (serial >= ThreadSet::kBits) SetBits(set.has_large_serial, 1);
  SetBits(set.words[serial % ThreadSet::kBits / 64], uint64_t{1} << serial % 64);
}

void Empty(Signallers& object) {
  object.threads = {};
  object.last.address = 0;
  object.is_repeated = object.last_guard = 0;
}

SignallerBucket* SignallerBucketFor(ledger::Pointer address) {
  ledger::Pointer& bucket = LedgerRoot().signallers[ledger::SignallerBucketOf(address)];
  if (Load(bucket) == 0)
    CompareAndSwap(bucket, 0, AsWord(NewRecord<SignallerBucket>(Purpose::kHistory)));
  return At<SignallerBucket>(Load(bucket));
}

// Most objects are signalled once and never again, as a future is.
size_t ChooseEvicted(const SignallerBucket& bucket) {
  const size_t first = Add(eviction_count, 1);
  for (size_t i = first; i < first + ledger::kObjectsPerBucket; ++i) {
    if (bucket.objects[i % ledger::kObjectsPerBucket].is_repeated == 0)
      return i % ledger::kObjectsPerBucket;
  }
  return first % ledger::kObjectsPerBucket;
}

Signallers& Evict(SignallerBucket& bucket, ledger::Pointer newcomer) {
  const size_t index = ChooseEvicted(bucket);
  Signallers& object = bucket.objects[index];
  const size_t bit = ledger::EvictionBit(Load(bucket.addresses[index]));
  for (size_t i = 0; i < std::size(object.threads.words); ++i)
    SetBits(bucket.evicted_threads.words[i], Load(object.threads.words[i]));
  SetBits(bucket.evicted_threads.has_large_serial, Load(object.threads.has_large_serial));
  SetBits(bucket.evicted_addresses[bit / 64], uint64_t{1} << bit % 64);
  Empty(object);
  Store(bucket.addresses[index], newcomer);
  return object;
}

// Threads that race may each take a place for one address. The reader adds those up.
Signallers& PlaceFor(SignallerBucket& bucket, ledger::Pointer address) {
  for (size_t i = 0; i < ledger::kObjectsPerBucket; ++i) {
    if (Load(bucket.addresses[i]) == address) return bucket.objects[i];
  }
  for (size_t i = 0; i < ledger::kObjectsPerBucket; ++i) {
    if (Load(bucket.addresses[i]) == 0) CompareAndSwap(bucket.addresses[i], 0, address);
    if (Load(bucket.addresses[i]) == address) return bucket.objects[i];
  }
  return Evict(bucket, address);
}

// Released locks stay past the newest hold for any length of time. One that has already stood for
// a signal from other code does not stand for this one.
void NoteGuards(const Recording& recording, const ledger::Wake& wake, Signallers& object) {
  const ledger::Hold* first = recording.thread().holds;
  const auto guard =
      static_cast<uint32_t>(Mix(first->site.pc + wake.thread.serial, first->site.sp()) >> 32);
  const bool is_spent =
      HoldsNothing(recording) && guard == object.last_guard && wake.site.pc != object.last.site.pc;
  object.last_guard = guard;
  object.last_locks[0] = is_spent ? 0 : first[0].lock.address;
  object.last_locks[1] = recording.thread().top - first > 2 ? UINT64_MAX : first[1].lock.address;
}

}  // namespace

void ReserveSignallers() { own_signals.Reserve(); }

void ResetOwnSignals(const Recording& recording) {
  own_signals.Of(recording.slot()) = {};
  OwnSlot(recording).outermost_wait = {};
}

void RecordSignaller(const Recording& recording, const ledger::Wake& wake) {
  OwnSignals& own = own_signals.Of(recording.slot());
  if (std::ranges::find(own.recent, wake.address) == std::end(own.recent))
    own.recent[own.count++ % ledger::kRecentlySignalled] = wake.address;

  SignallerBucket* bucket = SignallerBucketFor(wake.address);
  if (bucket == nullptr) return;
  Signallers& object = PlaceFor(*bucket, wake.address);
  Include(object.threads, wake.thread.serial);
  object.is_repeated = object.last.address != 0 ? 1 : 0;
  NoteGuards(recording, wake, object);
  object.last = wake;
}

void ForgetSignallers(const Recording& recording, ledger::Pointer address) {
  std::ranges::replace(own_signals.Of(recording.slot()).recent, address, 0U);
  auto* bucket =
      At<SignallerBucket>(Load(LedgerRoot().signallers[ledger::SignallerBucketOf(address)]));
  for (size_t i = 0; bucket != nullptr && i < ledger::kObjectsPerBucket; ++i) {
    if (Load(bucket->addresses[i]) != address) continue;
    Empty(bucket->objects[i]);
    Store(bucket->addresses[i], 0);
  }
}

std::span<const ledger::Pointer, ledger::kRecentlySignalled> SignalledBy(const ThreadSlot& slot) {
  return own_signals.Of(slot).recent;
}

void NoteIfOutermost(const Recording& recording, const WaitRequest& wait, const Caller& caller) {
  ledger::OutermostWait& outermost = OwnSlot(recording).outermost_wait;
  if (caller.sp < outermost.sp) return;
  const bool has_mutex = wait.object.kind == ledger::Kind::kCondvar;
  outermost = {wait.object.address, has_mutex ? wait.mutex.address : 0, caller.sp};
}

void NoteSharedObject(const void* object) {
  const Recording recording;
  if (!recording) return;
  ledger::Root& root = LedgerRoot();
  if (std::ranges::find(root.shared_signalled, AsWord(object)) != std::end(root.shared_signalled))
    return;
  Store(root.shared_signalled[Add(root.shared_signalled_count, 1) % ledger::kSharedSignalled],
        AsWord(object));
}

void AnnounceExit() {
  // A child of vfork or of a raw fork would speak for its parent.
  if (Load(fork_page.epoch) == 0 || Load(LedgerRoot().shared_signalled_count) == 0) return;
  const ThreadSlot* slot = thread_state.slot;
  if (slot == nullptr || slot->shared.thread.tid == OwnTid()) Store(LedgerRoot().is_exiting, 1);
}

}  // namespace waitgraph::shim
