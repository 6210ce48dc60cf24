// How each released version of the ledger differs from the current one. Nothing else knows.
#pragma once

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "interpose/abi/ledger.h"
#include "libwaitgraph/model/address_space.h"

namespace waitgraph {

// Its `sizes` are filled in for every version. Unimplemented for a version from a later release.
absl::StatusOr<ledger::ChunkHeader> ReadChunkHeader(const Memory& memory, Address chunk);

// Returns `written` itself or, if that needed changes, `scratch`.
std::span<const ledger::LogEntry> UpgradeLog(uint32_t version,
                                             std::span<const ledger::LogEntry> written,
                                             std::vector<ledger::LogEntry>& scratch);

}  // namespace waitgraph
