// Call sites that are kept for good, each stored once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/abi/ledger.h"
#include "interpose/core/recording.h"
#include "interpose/core/site_hash.h"

namespace waitgraph::shim {

// Enough stack to reach the program's own frames from inside a library.
inline constexpr size_t kLiveSliceSize = size_t{8} << 10;

void ResetDepot();

uint32_t NextSiteId();

// Returns the id of the site stored under `hash`, or 0 without room. A new one takes up to
// `slice_size` bytes of the calling thread's stack along, so pass 0 unless its frames are live.
//
// The stack is always one that the calling thread has run. Where a site has too many call paths, it
// is an earlier one of that thread's, with kRepeatedSite, or else has only the trail.
uint32_t SaveSite(const Recording& recording, uint64_t hash, const ledger::Site& site,
                  size_t slice_size);

// The same as HashSite, for a site whose frames are live. It tells more paths apart.
uint64_t HashLiveSite(const Recording& recording, const ledger::Site& site);

// Saves the caller's stack, unless its call path has been seen before. Returns the site's id.
uint32_t SaveLiveSite(const Recording& recording, const Caller& caller);

// The same, with only enough of the stack to tell what sort of code is calling.
uint32_t SaveInnermostFrames(const Recording& recording, const Caller& caller);

// For the newest hold, whose frames are live.
uint32_t SaveOrderSite(const Recording& recording, const ledger::Site& site);

WG_INLINE uint32_t SaveFinishedSite(const Recording& recording, const ledger::Site& site) {
  KnownSite& known = KnowSite(recording, site);
  if (known.finished_id == 0) [[unlikely]]
    known.finished_id = SaveSite(recording, known.hash, site, 0);
  return known.finished_id;
}

}  // namespace waitgraph::shim
