#include "interpose/core/depot.h"

#include <algorithm>

#include "interpose/core/arena.h"
#include "interpose/core/modules.h"
#include "interpose/core/record_table.h"
#include "interpose/core/site.h"
#include "interpose/core/threads.h"
#include "interpose/platform/loader.h"

namespace waitgraph::shim {
namespace {

using ledger::SavedSite;

// Past this, sites are kept without a slice of stack.
constexpr size_t kSliceBudget = size_t{32} << 20;

RecordTable<SavedSite, 16> sites;
uint32_t last_site_id;
size_t slice_bytes;

const ledger::Module* ModuleOf(const Recording& recording, uint64_t pc) {
  ThreadState& thread = recording.thread();
  const ledger::Module* module = thread.recent_module;
  const bool nothing_unloaded = thread.recent_module_unloads == UnloadCount();
  if (module != nullptr && pc >= module->start && pc < module->end && nothing_unloaded) [[likely]] {
    return module;
  }
  module = nothing_unloaded ? FindModule(pc) : nullptr;
  if (module == nullptr) {
    thread.recent_module_unloads = UnloadCount();
    UpdateModules(recording);
    module = FindModule(pc);
  }
  return thread.recent_module = module;
}

SavedSite* NewSite(const Recording& recording, const ledger::Site& site, size_t slice_size) {
  UpdateModules(recording);
  RefreshOwnName(recording);
  const ThreadState& thread = recording.thread();
  const uint64_t stack_end = thread.stack_low + thread.stack_span + sizeof(site.trail);
  const bool can_slice =
      site.trail_kind() != ledger::Trail::kNone && Load(slice_bytes) < kSliceBudget;
  slice_size = can_slice ? std::min<size_t>(slice_size, stack_end - site.sp()) : 0;
  auto* saved = NewRecord<SavedSite>(Purpose::kHistory, slice_size);
  if (saved == nullptr) return nullptr;
  Add(slice_bytes, slice_size);
  saved->id = Add(last_site_id, 1) + 1;
  saved->slice_size = static_cast<uint32_t>(slice_size);
  saved->origin = thread.slot->origin;
  saved->site = site;
  // Word by word, because a sanitizer's memcpy would object to the red zones between frames.
  const auto* from = At<const volatile uint64_t>(site.sp());
  auto* to = reinterpret_cast<uint64_t*>(saved + 1);
  for (size_t i = 0; i < slice_size / sizeof(uint64_t); ++i) to[i] = from[i];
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
  const uint64_t depth = site.trail_kind() == ledger::Trail::kNone
                             ? 0
                             : thread.stack_low + thread.stack_span - site.sp();
  return Mix(HashSite(recording, site), depth);
}

uint32_t SaveLiveSite(const Recording& recording, const Caller& caller) {
  const ledger::Site site = SiteOf(recording, caller);
  const uint32_t first_new_id = NextSiteId();
  const uint32_t id = SaveSite(recording, HashLiveSite(recording, site), site, kLiveSliceSize);
  return id != 0 && id < first_new_id ? id | ledger::kRepeatedSite : id;
}

}  // namespace waitgraph::shim
