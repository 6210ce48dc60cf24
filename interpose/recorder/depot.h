// Call sites that are kept for good, each stored once. All of this needs an open Recording.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/abi/ledger.h"

namespace waitgraph::shim {

void ResetDepot();

uint32_t NextSiteId();

// The same for one call path on any thread.
uint64_t HashSite(const ledger::Site& site);

// Returns the id of the site stored under `hash`, or 0 without room. A new one takes up to
// `slice_size` bytes of the calling thread's stack along, so pass 0 unless its frames are live.
uint32_t SaveSite(uint64_t hash, const ledger::Site& site, size_t slice_size);

inline uint32_t SaveFinishedSite(const ledger::Site& site) {
  return SaveSite(HashSite(site), site, 0);
}

}  // namespace waitgraph::shim
