#include "interpose/core/depot.h"

#include <algorithm>

#include "interpose/core/arena.h"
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

RecordTable<SavedSite, 16> sites;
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

SavedSite* NewSite(const Recording& recording, const ledger::Site& site, size_t slice_size) {
  UpdateModules(recording);
  RefreshOwnName(recording);
  const ThreadState& thread = recording.thread();
  const uint64_t low = thread.slot->stack_low;
  const uint64_t span = Load(thread.slot->stack_span);
  const uint64_t stack_end = low + span + sizeof(site.trail);
  const bool can_slice = site.trail_kind() != ledger::Trail::kNone && site.sp() - low < span &&
                         Load(slice_bytes) < kSliceBudget;
  slice_size = can_slice ? std::min<size_t>(slice_size, stack_end - site.sp()) : 0;
  auto* saved = NewRecord<SavedSite>(Purpose::kHistory, slice_size);
  if (saved == nullptr) return nullptr;
  Add(slice_bytes, slice_size);
  saved->id = Add(last_site_id, 1) + 1;
  saved->origin = thread.slot->origin;
  saved->site = site;
  saved->slice_size = static_cast<uint32_t>(
      CopyStack(reinterpret_cast<uint64_t*>(saved + 1), site.sp(), slice_size));
  Publish(LedgerRoot().sites, *saved);
  return saved;
}

WG_NOINLINE uint32_t SaveNewSite(const Recording& recording, uint64_t hash,
                                 const ledger::Site& site, size_t slice_size) {
  const SavedSite* saved =
      sites.FindOrCreate(hash, [&] { return NewSite(recording, site, slice_size); });
  return saved != nullptr ? saved->id : 0;
}

}  // namespace

void ResetDepot() {
  sites.Reset();
  last_site_id = 0;
  slice_bytes = 0;
}

uint32_t NextSiteId() { return Load(last_site_id) + 1; }

uint64_t HashSite(const Recording& recording, const ledger::Site& site) {
  const ledger::Module* module = ModuleOf(recording, site.pc);
  uint64_t callers = 0;
  if (site.trail_kind() == ledger::Trail::kReturnAddresses) {
    for (const uint64_t pc : site.trail) {
      if (pc == 0) break;
      // In optimised code a word may be data, which would make every call a new site.
      const bool is_code = module != nullptr && pc >= module->text_start && pc < module->text_end;
      if (is_code || IsInMainProgramText(pc)) callers = callers * 31 + pc;
    }
  } else if (site.trail_kind() == ledger::Trail::kStackWords && module != nullptr) {
    const uint64_t text_start = module->text_start;
    const uint64_t text_size = module->text_end - text_start;
#pragma GCC unroll 8
    for (const uint64_t word : site.trail) callers += word - text_start < text_size ? word : 0;
  }
  return Mix(Mix(AsWord(module), site.pc), callers);
}

uint32_t SaveSite(const Recording& recording, uint64_t hash, const ledger::Site& site,
                  size_t slice_size) {
  hash = slice_size == 0 ? hash : ~hash;
  const SavedSite* saved = sites.Find(hash);
  return saved != nullptr ? saved->id : SaveNewSite(recording, hash, site, slice_size);
}

uint64_t HashLiveSite(const Recording& recording, const ledger::Site& site) {
  const ThreadState& thread = recording.thread();
  // Library code hides the user's line from the trail; the depth of the stack tells paths apart.
  const uint64_t depth =
      site.trail_kind() == ledger::Trail::kNone ? 0 : thread.stack.high - site.sp();
  return Mix(HashSite(recording, site), depth);
}

uint32_t SaveLiveSite(const Recording& recording, const Caller& caller) {
  const ledger::Site site = SiteOf(recording, caller);
  const uint32_t first_new_id = NextSiteId();
  const uint32_t id = SaveSite(recording, HashLiveSite(recording, site), site, kLiveSliceSize);
  return id != 0 && id < first_new_id ? id | ledger::kRepeatedSite : id;
}

}  // namespace waitgraph::shim
