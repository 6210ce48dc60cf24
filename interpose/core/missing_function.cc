#include "interpose/core/arena.h"
#include "interpose/platform/late.h"

namespace waitgraph::shim {

void* MissingFunction() {
  NoteGap(ledger::Gap::kMissingFunction);
  return reinterpret_cast<void*>(+[] { return 0L; });
}

}  // namespace waitgraph::shim
