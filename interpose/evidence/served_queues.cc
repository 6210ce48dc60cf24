#include "interpose/evidence/served_queues.h"

#include <algorithm>

#include "interpose/core/depot.h"
#include "interpose/core/feature_state.h"
#include "interpose/core/slots.h"
#include "interpose/evidence/labels.h"

namespace waitgraph::shim {
namespace {

using ledger::Kind;
using ledger::Object;
using ledger::ServedQueue;

struct Serving {
  Touch current_take;
  const ThreadSlot* recent_servers[4];
};

constinit thread_local PerThread<Serving> serving;

// `served` is one of the thread's own.
uint32_t& OwnIdleSite(const Recording& recording, const ServedQueue& served) {
  ledger::Slot& slot = OwnSlot(recording);
  return slot.idle_sites[&served - slot.served];
}

}  // namespace

void ResetServedQueues(const Recording& recording) { serving.Of(recording) = {}; }

ServedQueue* FindServedQueue(const Recording& recording, const Object& queue) {
  for (ServedQueue& served : OwnSlot(recording).served) {
    if (IsSameObject(served.queue, queue) && served.queue.kind == queue.kind) return &served;
  }
  return nullptr;
}

ServedQueue& AddServedQueue(const Recording& recording, const Object& queue) {
  if (ServedQueue* known = FindServedQueue(recording, queue)) return *known;
  // A declared executor outranks any queue, and a queue that is often waited on one that is not.
  ServedQueue& weakest = *std::ranges::min_element(
      OwnSlot(recording).served, {},
      [](const ServedQueue& served) { return (uint64_t{served.depth} << 32) + served.parks; });
  weakest = {};
  OwnIdleSite(recording, weakest) = 0;
  OrderStores();
  weakest.queue = queue;
  return weakest;
}

void RemoveServedQueue(const Recording& recording, ServedQueue& served) {
  ledger::Root& root = LedgerRoot();
  const uint32_t index = Add(root.former_server_count, 1) % ledger::kFormerServers;
  root.former_servers[index] = {served.queue, OwnSlot(recording).thread};
  root.former_idle_sites[index] = OwnIdleSite(recording, served);
  ledger::Label* label = served.depth > 0 ? FindLabel(recording, served.queue.address) : nullptr;
  if (label != nullptr && label->generation == served.queue.generation) {
    label->last_server = OwnSlot(recording).thread;
    Add(label->servers, UINT32_MAX);
  }
  served = {};
}

ServedQueue& NoteIdling(const Recording& recording, const Object& queue, uint64_t take_sp) {
  ServedQueue& served = AddServedQueue(recording, queue);
  served.take_sp = served.take_sp == 0 ? take_sp : std::min(served.take_sp, take_sp);
  if (served.parks < UINT32_MAX) ++served.parks;
  return served;
}

void NoteIdleSite(const Recording& recording, const Object& queue, const Caller& caller) {
  const ServedQueue* served = FindServedQueue(recording, queue);
  if (served == nullptr || OwnIdleSite(recording, *served) != 0) return;
  OwnIdleSite(recording, *served) = SaveInnermostFrames(recording, caller);
}

uint32_t IdleSiteOf(const ThreadSlot& server, const Object& queue) {
  for (size_t i = 0; i < ledger::kMaxServedQueues; ++i) {
    if (IsSameObject(server.shared.served[i].queue, queue)) return server.shared.idle_sites[i];
  }
  return 0;
}

Touch& CurrentTake(const Recording& recording) { return serving.Of(recording).current_take; }

void NoteTake(const Recording& recording, const Touch& take) {
  // A server mostly takes from one queue, and the copy would wait for the stores that made `take`.
  Touch& current = CurrentTake(recording);
  if (!IsSameObject(current.queue, take.queue) || current.queue.kind != take.queue.kind)
    current.queue = take.queue;
  current.ticket = take.ticket;
  ForgetPosts(recording);
  NoteNextTask(recording, take.queue);
}

const ThreadSlot* FindServer(const Recording& recording, const Object& executor) {
  const auto serves = [&](const ThreadSlot& slot) {
    return std::ranges::any_of(slot.shared.served, [&](const ServedQueue& served) {
      return IsSameObject(served.queue, executor);
    });
  };
  // A search of every slot would make each call slower by the number of threads.
  const ThreadSlot*& hint = serving.Of(recording).recent_servers[Mix(0, executor.address) >> 62];
  if (hint == nullptr || !serves(*hint)) hint = FindSlotIf(serves);
  return hint;
}

Object CurrentExecutor(const Recording& recording) {
  const ServedQueue* innermost = nullptr;
  for (const ServedQueue& served : OwnSlot(recording).served) {
    if (served.depth > 0 && (innermost == nullptr || served.take_sp < innermost->take_sp)) {
      innermost = &served;
    }
  }
  return innermost != nullptr ? innermost->queue : CurrentTake(recording).queue;
}

void RetireServedQueues(const Recording& recording) {
  for (ServedQueue& served : OwnSlot(recording).served) {
    const bool is_current = IsSameObject(served.queue, CurrentTake(recording).queue);
    if (served.queue.kind != Kind::kNone && (is_current || served.depth > 0)) {
      RemoveServedQueue(recording, served);
    }
    served = {};
  }
}

}  // namespace waitgraph::shim
