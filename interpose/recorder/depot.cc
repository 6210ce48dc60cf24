#include "interpose/recorder/depot.h"

#include <algorithm>

#include "interpose/recorder/arena.h"
#include "interpose/recorder/modules.h"
#include "interpose/recorder/record_table.h"
#include "interpose/recorder/thread_state.h"

namespace waitgraph::shim {
namespace {

using ledger::SavedSite;

// Past this, sites are kept without a slice of stack.
constexpr size_t kSliceBudget = size_t{32} << 20;

RecordTable<SavedSite, 16> sites;
uint32_t last_site_id;
size_t slice_bytes;

const ledger::Module* ModuleOf(uint64_t pc) {
  ThreadState& thread = thread_state;
  const ledger::Module* module = thread.recent_module;
  const bool nothing_unloaded = thread.recent_module_unloads == UnloadCount();
  if (module != nullptr && pc >= module->start && pc < module->end && nothing_unloaded) [[likely]] {
    return module;
  }
  module = nothing_unloaded ? FindModule(pc) : nullptr;
  if (module == nullptr) {
    thread.recent_module_unloads = UnloadCount();
    UpdateModules();
    module = FindModule(pc);
  }
  return thread.recent_module = module;
}

SavedSite* NewSite(const ledger::Site& site, size_t slice_size) {
  UpdateModules();
  RefreshOwnName();
  const ThreadState& thread = thread_state;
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

}  // namespace

void ResetDepot() {
  sites.Reset();
  last_site_id = 0;
  slice_bytes = 0;
}

uint32_t NextSiteId() { return Load(last_site_id) + 1; }

uint64_t HashSite(const ledger::Site& site) {
  const ledger::Module* module = ModuleOf(site.pc);
  uint64_t callers = 0;
  if (site.trail_kind() == ledger::Trail::kReturnAddresses) {
    for (const uint64_t step : site.trail) {
      if (step == 0) break;
      // In optimised code a step may be data, which would make every call a new site.
      const bool is_code =
          module != nullptr && step >= module->text_start && step < module->text_end;
      if (is_code || IsInMainProgramText(step)) callers = callers * 31 + step;
    }
  } else if (site.trail_kind() == ledger::Trail::kStackWords && module != nullptr) {
    const uint64_t text_start = module->text_start;
    const uint64_t text_size = module->text_end - text_start;
#pragma GCC unroll 8
    for (const uint64_t word : site.trail) callers += word - text_start < text_size ? word : 0;
  }
  return Mix(Mix(AsWord(module), site.pc), callers);
}

uint32_t SaveSite(uint64_t hash, const ledger::Site& site, size_t slice_size) {
  hash = slice_size == 0 ? hash : ~hash;
  const SavedSite* saved = sites.Find(hash);
  if (saved == nullptr) [[unlikely]] {
    saved = sites.FindOrCreate(hash, [&] { return NewSite(site, slice_size); });
  }
  return saved != nullptr ? saved->id : 0;
}

}  // namespace waitgraph::shim
