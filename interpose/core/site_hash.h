// Tells sites apart by their frames, whatever data lies between those on the stack.
#pragma once

#include <bit>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/modules.h"
#include "interpose/core/recording.h"

namespace waitgraph::shim {

WG_INLINE uint64_t PcAndKindOf(const ledger::Site& site) {
  return site.pc << 3 | AsWord(site.trail_kind());
}

// Code addresses in the same places mean the same frames, as in call_paths.h, so only those are
// compared.
WG_INLINE bool IsKnownAs(const ledger::Site& site, const KnownSite& known) {
  bool is_same =
      known.pc_and_kind == PcAndKindOf(site) && known.modules_version == ModulesVersion();
  for (uint32_t left = known.compared; is_same && left != 0; left &= left - 1)
    is_same = known.trail[std::countr_zero(left)] == site.trail[std::countr_zero(left)];
  return is_same;
}

KnownSite& KnowSiteSlowly(const Recording& recording, const ledger::Site& site, size_t cell);

// Valid until the next call.
WG_INLINE KnownSite& KnowSite(const Recording& recording, const ledger::Site& site) {
  const size_t cell = Mix(0, site.pc + site.sp_and_trail) >> (64 - kKnownSiteBits);
  KnownSite& known = recording.slot().known_sites[cell];
  return IsKnownAs(site, known) ? known : KnowSiteSlowly(recording, site, cell);
}

// The same on any thread for sites whose trails show the same frames, and only for those.
WG_INLINE uint64_t HashSite(const Recording& recording, const ledger::Site& site) {
  return KnowSite(recording, site).hash;
}

}  // namespace waitgraph::shim
