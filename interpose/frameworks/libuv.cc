// Who last gave work to libuv's pool. A post to a full pool wakes nobody, so nothing else shows it.
#include "interpose/abi/libuv.h"

#include "interpose/evidence/wakes.h"
#include "interpose/platform/late.h"

namespace waitgraph::shim {

WG_WRAP(int, UvQueueWork, "uv_queue_work", (void* loop, void* request, void* work, void* done)) {
  if (const Recording recording; recording) NoteWake(recording, libuv::kPoolKey, ThisCaller());
  return real_UvQueueWork(loop, request, work, done);
}

}  // namespace waitgraph::shim
