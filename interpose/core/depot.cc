#include "interpose/core/depot.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/call_paths.h"
#include "interpose/core/modules.h"
#include "interpose/core/record_table.h"
#include "interpose/core/site.h"
#include "interpose/core/threads.h"
#include "interpose/platform/foreign_memory.h"

namespace waitgraph::shim {
namespace {

using ledger::SavedSite;

// Past this, sites are kept without a slice of stack.
constexpr size_t kSliceBudget = size_t{32} << 20;

constexpr size_t kInnermostSliceSize = 2048;

// One site keeps this many call paths. Those past the first few go only to threads that have none.
constexpr size_t kMaxPaths = 48;
constexpr size_t kFreelyGivenPaths = 16;
constexpr size_t kMaxPathsOfThread = 4;

RecordTable<SavedSite, 16> sites;  // Those with no slice.
RecordTable<CallPath, 16> first_paths;
uint32_t last_site_id;
size_t slice_bytes;

// The window misses a guard page that was made by a raw system call, so the kernel copies if it
// will.
size_t CopyStack(uint64_t* to, uint64_t sp, size_t size) {
  size_t done = 0;
  while (done < size) {
    const size_t part = std::min(size - done, kPageSize - (sp + done) % kPageSize);
    uint64_t* const into = to + done / sizeof(uint64_t);
    const Copied result = CopySafely(into, sp + done, part);
    if (result == Copied::kUnreadable) break;
    // Word by word, because a sanitizer's memcpy would object to the red zones between frames.
    const auto* from = At<const volatile uint64_t>(sp + done);
    for (size_t i = 0; result == Copied::kRefused && i < part / sizeof(uint64_t); ++i)
      into[i] = from[i];
    done += part;
  }
  return done;
}

// How much of the thread's stack may be read from the site on.
size_t StackAbove(const Recording& recording, const ledger::Site& site) {
  const uint64_t span = Load(recording.slot().stack_span);
  const uint64_t offset = site.sp() - recording.slot().stack_low;
  return site.trail_kind() != ledger::Trail::kNone && offset < span
             ? span - offset + sizeof(site.trail)
             : 0;
}

SavedSite* NewSite(const Recording& recording, const ledger::Site& site, size_t slice_size) {
  UpdateModules(recording);
  RefreshOwnName(recording);
  auto* saved = NewRecord<SavedSite>(Purpose::kHistory, slice_size);
  if (saved == nullptr) return nullptr;
  Add(slice_bytes, slice_size);
  saved->id = Add(last_site_id, 1) + 1;
  saved->origin = recording.slot().origin;
  saved->site = site;
  saved->slice_size = static_cast<uint32_t>(
      CopyStack(reinterpret_cast<uint64_t*>(saved + 1), site.sp(), slice_size));
  Publish(LedgerRoot().sites, *saved);
  return saved;
}

WG_NOINLINE uint32_t SaveNewSite(const Recording& recording, uint64_t hash,
                                 const ledger::Site& site) {
  const SavedSite* saved = sites.FindOrCreate(hash, [&] { return NewSite(recording, site, 0); });
  return saved != nullptr ? saved->id : 0;
}

WG_NOINLINE const CallPath* AddPath(const Recording& recording, uint64_t hash,
                                    const ledger::Site& site, size_t slice_size) {
  if (Load(slice_bytes) >= kSliceBudget) return nullptr;
  CallPath* path = nullptr;
  const auto create = [&] {
    const SavedSite* saved = NewSite(recording, site, slice_size);
    return path = saved != nullptr ? NewCallPath(recording, *saved) : nullptr;
  };
  CallPath* last = first_paths.FindOrCreate(hash, create);
  if (last == nullptr || last == path || create() == nullptr) return path;
  while (!CompareAndSwap(last->next, nullptr, path)) last = Load(last->next);
  return path;
}

// Returns 0 if no stack that this thread has run can be had.
uint32_t SaveWithSlice(const Recording& recording, uint64_t hash, const ledger::Site& site,
                       size_t slice_size) {
  if (slice_size == 0) return 0;
  size_t count = 0;
  size_t own_count = 0;
  const CallPath* own = nullptr;
  for (const CallPath* path = first_paths.Find(hash); path != nullptr; path = Load(path->next)) {
    if (IsOnPath(*path, site.sp(), slice_size)) return path->saved->id;
    ++count;
    if (path->thread != OwnSlot(recording).thread.serial) continue;
    ++own_count;
    own = path;
  }
  const bool has_room = own == nullptr ? count < kMaxPaths
                                       : count < kFreelyGivenPaths && own_count < kMaxPathsOfThread;
  if (const CallPath* path = has_room ? AddPath(recording, hash, site, slice_size) : nullptr)
    return path->saved->id;
  return own != nullptr ? own->saved->id | ledger::kRepeatedSite : 0;
}

}  // namespace

void ResetDepot() {
  sites.Reset();
  first_paths.Reset();
  last_site_id = 0;
  slice_bytes = 0;
}

uint32_t NextSiteId() { return Load(last_site_id) + 1; }

uint32_t SaveSite(const Recording& recording, uint64_t hash, const ledger::Site& site,
                  size_t slice_size) {
  if (slice_size != 0) {
    const size_t size = std::min(slice_size, StackAbove(recording, site));
    if (const uint32_t id = SaveWithSlice(recording, hash, site, size)) return id;
  }
  const SavedSite* saved = sites.Find(hash);
  return saved != nullptr ? saved->id : SaveNewSite(recording, hash, site);
}

uint64_t HashLiveSite(const Recording& recording, const ledger::Site& site) {
  const ThreadState& thread = recording.thread();
  // Library code hides the user's line from the trail; the depth of the stack tells paths apart.
  const uint64_t depth = StackAbove(recording, site) == 0 ? 0 : thread.stack.high - site.sp();
  return Mix(HashSite(recording, site), depth);
}

uint32_t SaveLiveSite(const Recording& recording, const Caller& caller) {
  const ledger::Site site = SiteOf(recording, caller);
  return SaveSite(recording, HashLiveSite(recording, site), site, kLiveSliceSize);
}

uint32_t SaveOrderSite(const Recording& recording, const ledger::Site& site) {
  KnownSite& known = KnowSite(recording, site);
  const size_t size = std::min(kInnermostSliceSize, StackAbove(recording, site));
  if (known.path != nullptr && size != 0 && IsOnPath(*known.path, site.sp(), size)) [[likely]]
    return known.path->saved->id;
  const uint32_t id = SaveSite(recording, known.hash, site, size);
  known.path = first_paths.Find(known.hash);
  while (known.path != nullptr && known.path->saved->id != id) known.path = Load(known.path->next);
  return id;
}

uint32_t SaveInnermostFrames(const Recording& recording, const Caller& caller) {
  const ledger::Site site = SiteOf(recording, caller);
  return SaveSite(recording, HashSite(recording, site), site, kInnermostSliceSize);
}

}  // namespace waitgraph::shim
