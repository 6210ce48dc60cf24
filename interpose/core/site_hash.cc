#include "interpose/core/site_hash.h"

#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

void LearnSite(const Recording& recording, const ledger::Site& site, KnownSite& known) {
  const ledger::Module* module = ModuleOf(recording, site.pc);
  known.pc_and_kind = 0;  // A signal handler may jump out of this.
  OrderForSignals();
  known.modules_version = ModulesVersion();
  known.compared = known.finished_id = 0;
  known.path = nullptr;
  uint64_t callers = 0;
  const bool ends_at_zero = site.trail_kind() == ledger::Trail::kReturnAddresses;
  const bool has_words = ends_at_zero || site.trail_kind() == ledger::Trail::kStackWords;
  for (size_t i = 0; has_words && i < ledger::kTrailWords; ++i) {
    // A word may be data, which would make every call a new site.
    const uint64_t pc = WithoutSignature(known.trail[i] = site.trail[i]);
    const bool is_code = (module != nullptr && IsInText(*module, pc)) ||
                         (pc >= kPageSize && pc - site.sp() >= kPageSize && IsCode(pc));
    if (is_code || ends_at_zero) known.compared |= 1U << i;
    if (ends_at_zero && site.trail[i] == 0) break;
    callers = callers * 31 + (is_code ? pc : 0);
  }
  known.hash = Mix(Mix(module != nullptr ? IdentityOf(*module) : 0, site.pc), callers);
  OrderForSignals();
  known.pc_and_kind = PcAndKindOf(site);
}

}  // namespace

// Two sites of one loop may share a cell, so it has a spare. They take turns to be replaced.
WG_NOINLINE KnownSite& KnowSiteSlowly(const Recording& recording, const ledger::Site& site,
                                      size_t cell) {
  ThreadSlot& slot = recording.slot();
  if (IsKnownAs(site, slot.known_sites[cell ^ 1])) return slot.known_sites[cell ^ 1];
  KnownSite& known = slot.known_sites[cell ^ (++slot.sites_learnt & 1)];
  LearnSite(recording, site, known);
  return known;
}

}  // namespace waitgraph::shim
