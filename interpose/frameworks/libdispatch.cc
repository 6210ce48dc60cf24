// libdispatch. A synchronous call runs its work on the caller, so a queue acts as a lock: a serial
// one as a mutex, and a concurrent one as a rwlock whose writers are barriers.
#include "interpose/abi/libdispatch.h"

#include <pthread.h>

#include "interpose/core/locked_callback.h"
#include "interpose/core/modules.h"
#include "interpose/core/monitor_link.h"
#include "interpose/evidence/incidents.h"
#include "interpose/evidence/labels.h"
#include "interpose/evidence/posts.h"
#include "interpose/platform/late.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {

using Work = void (*)(void*);

// The start of a block, as the Blocks ABI lays it out.
struct Block {
  void* type;
  int32_t flags;
  int32_t reserved;
  Work invoke;
};

namespace {

using ledger::Kind;

constexpr LockFamily kDispatchQueue{.kind = Kind::kDispatchQueue, .counts_generations = false};
constexpr LockFamily kDispatchOnce{.kind = Kind::kOnce, .counts_generations = false};

constinit Late<void*()> current_queue{"dispatch_get_current_queue"};

// A queue that the program made, and so has a known width. Its kind is kNone otherwise.
ledger::Object KnownQueue(const Recording& recording, const void* queue, bool is_barrier) {
  const ledger::Label* label = FindLabel(recording, AsWord(queue));
  if (label == nullptr || label->queue_width == ledger::QueueWidth::kUnknown) return {};
  const bool is_exclusive = is_barrier || label->queue_width == ledger::QueueWidth::kSerial;
  return ObjectAt(queue, Kind::kDispatchQueue, is_exclusive ? 0 : ledger::kShared,
                  label->generation);
}

// libdispatch is about to die of SIGILL, without a word.
void ReportCallToItself(const ledger::Object& target, const Caller& caller) {
  if (const Recording recording; recording) {
    RecordIncident(recording, {.type = IncidentKind::kSelfDispatch, .target = target}, caller);
  }
  AskMonitor(protocol::Request::kAboutToDie);
}

struct PendingWork {
  LockedCallback callback;
  Work work;
  void* context;
  pthread_t waiter = pthread_self();
};

// libdispatch ends the process if work throws, so nothing unwinds through here.
void RunHolding(void* raw) {
  auto& pending = *static_cast<PendingWork*>(raw);
  // Work for the main queue, or for a queue that targets it, runs on the main thread.
  if (pthread_equal(pending.waiter, pthread_self()) == 0) return pending.work(pending.context);
  pending.callback.Enter();
  pending.work(pending.context);
  pending.callback.Leave();
}

template <typename Function>
void CallQueue(Function& real, bool is_barrier, const Caller& caller, void* queue, void* context,
               Work work) {
  const void* origin = current_queue();
  ledger::Object lock{};
  bool calls_itself = false;
  if (const Recording recording; recording) {
    lock = KnownQueue(recording, queue, is_barrier);
    if (lock.kind != Kind::kNone && (lock.mode & ledger::kShared) == 0) {
      calls_itself =
          libdispatch::OwnerIn(Load(*At<uint32_t>(lock.address + libdispatch::kStateOffset))) ==
          OwnSlot(recording).thread.tid;
      RecordIncident(recording,
                     {.type = IncidentKind::kSyncCall,
                      .origin = KnownQueue(recording, origin, false),
                      .target = lock},
                     caller);
    }
  }
  if (lock.kind == Kind::kNone) return real(queue, context, work);
  if (calls_itself) ReportCallToItself(lock, caller);
  PendingWork pending{
      {OpaqueLock(kDispatchQueue, queue, lock.generation), lock.mode, caller}, work, context};
  real(queue, &pending, RunHolding);
  pending.callback.Leave();
}

// A block from dispatch_block_create has code inside libdispatch, and flags that only that reads.
template <typename Function>
bool IsPlainBlock(const Block* block, Function& real) {
  const uint64_t library = AsWord(real.get());
  const Recording recording;
  if (!recording) return false;
  const ledger::Module* module = ModuleOf(recording, library);
  return module != nullptr &&
         (AsWord(block->invoke) < module->start || AsWord(block->invoke) >= module->end);
}

void Posting(const void* queue) {
  const Recording recording;
  const ledger::Object serial = recording ? KnownQueue(recording, queue, false) : ledger::Object{};
  if (serial.kind != Kind::kNone && serial.mode == 0) NotePost(recording, {serial, 0});
}

}  // namespace

WG_WRAP(void*, DispatchCreate, "dispatch_queue_create", (const char* name, void* attributes)) {
  void* queue = real_DispatchCreate(name, attributes);
  const Recording recording;
  if (ledger::Label* label = recording && queue != nullptr ? LabelFor(recording, queue) : nullptr) {
    CopyName(label->name.text, name);
    ++label->generation;
    label->queue_width = Load(*At<uint16_t>(AsWord(queue) + libdispatch::kWidthOffset)) == 1
                             ? ledger::QueueWidth::kSerial
                             : ledger::QueueWidth::kConcurrent;
  }
  return queue;
}

#define WG_SYNC(Name, symbol, is_barrier)                                             \
  WG_WRAP(void, Name##F, symbol "_f", (void* queue, void* context, Work work)) {      \
    CallQueue(real_##Name##F, is_barrier, ThisCaller(), queue, context, work);        \
  }                                                                                   \
  WG_WRAP(void, Name, symbol, (void* queue, Block* block)) {                          \
    if (!IsPlainBlock(block, real_##Name)) return real_##Name(queue, block);          \
    CallQueue(real_##Name##F, is_barrier, ThisCaller(), queue, block, block->invoke); \
  }
WG_SYNC(DispatchSync, "dispatch_sync", false)
WG_SYNC(DispatchBarrier, "dispatch_barrier_sync", true)

// dispatch_once itself comes through here. The flag is all ones once it is done.
WG_WRAP(void, DispatchOnce, "dispatch_once_f", (intptr_t * flag, void* context, Work work)) {
  if (Load(*flag) == -1) return real_DispatchOnce(flag, context, work);
  const OpaqueLock lock(kDispatchOnce, flag);
  if (libdispatch::OwnerIn(static_cast<uint32_t>(Load(*flag))) == OwnTid())
    ReportCallToItself(lock.Identify(0), ThisCaller());
  PendingWork pending{{lock, 0, ThisCaller()}, work, context};
  real_DispatchOnce(flag, &pending, RunHolding);
  pending.callback.Leave();
}

// A wait that follows, on a group or anything else, may be for this work.

WG_WRAP(void, DispatchAsync, "dispatch_async", (void* queue, void* block)) {
  Posting(queue);
  real_DispatchAsync(queue, block);
}

WG_WRAP(void, DispatchAsyncF, "dispatch_async_f", (void* queue, void* context, Work work)) {
  Posting(queue);
  real_DispatchAsyncF(queue, context, work);
}

WG_WRAP(void, GroupAsync, "dispatch_group_async", (void* group, void* queue, void* block)) {
  Posting(queue);
  real_GroupAsync(group, queue, block);
}

WG_WRAP(void, GroupAsyncF, "dispatch_group_async_f",
        (void* group, void* queue, void* context, Work work)) {
  Posting(queue);
  real_GroupAsyncF(group, queue, context, work);
}

}  // namespace waitgraph::shim
