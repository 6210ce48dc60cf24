#include "interpose/evidence/loops.h"

#include "interpose/core/modules.h"
#include "interpose/core/points.h"
#include "interpose/core/threads.h"
#include "interpose/evidence/posts.h"
#include "interpose/evidence/served_queues.h"

namespace waitgraph::shim {

void RecordLoopTurn(const ledger::Object& loop) {
  const Recording recording;
  if (!recording) return;
  if (NoteIdling(recording, loop, 0).parks <= 2) RefreshOwnName(recording);
  NoteTake(recording, {loop, 1});  // Later than any post, which has ticket 0.
}

void RecordLoopIfQts(const ledger::Object& loop, const Caller& caller) {
  const Recording recording;
  if (recording && IsInLibrary(recording, caller.pc, "/libQt")) NoteIdling(recording, loop, 0);
}

void RecordLoopPost(const ledger::Object& loop, OwnLoop own, const Caller& caller) {
  ReachPoint(PointKind::kBroadcast, loop.address, caller);
  const Recording recording;
  if (!recording) return;
  const bool is_own = FindServedQueue(recording, loop) != nullptr;
  if (is_own && own == OwnLoop::kRunsAtOnce) return;
  NotePost(recording, {loop, 0});
  // Qt attaches sources to a loop as it sets that up.
  if (is_own && (own == OwnLoop::kCountsInLibrary || IsInLibrary(recording, caller.pc, "/libQt")))
    NotePostIsRoutine(recording, loop, caller.pc);
}

}  // namespace waitgraph::shim
