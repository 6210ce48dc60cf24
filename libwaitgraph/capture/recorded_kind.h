// A ledger's kinds as a snapshot has them.
#pragma once

#include <optional>

#include "interpose/abi/kinds.h"

namespace waitgraph {

// Null for bytes that name no kind which the shim records.
inline std::optional<ResourceKind> KindFromLedger(ResourceKind kind) {
  return IsRecorded(kind) ? std::optional(WithoutAlias(kind)) : std::nullopt;
}

}  // namespace waitgraph
