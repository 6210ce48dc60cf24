// libdispatch. A synchronous call runs its work on the caller, so a queue acts as a lock: a serial
// one as a mutex, and a concurrent one as a rwlock whose writers are barriers.
#include "interpose/abi/libdispatch.h"

#include "interpose/frameworks/foreign_lock.h"
#include "interpose/recorder/incidents.h"
#include "interpose/recorder/labels.h"
#include "interpose/recorder/monitor_link.h"
#include "interpose/recorder/queues.h"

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

constinit Late<void*()> current_queue{"dispatch_get_current_queue"};

// A queue that the program made, and so has a known width. Its kind is kNone otherwise.
ledger::Object KnownQueue(const void* queue, bool is_barrier) {
  const ledger::Label* label = FindLabel(AsWord(queue));
  if (label == nullptr || label->queue_width == ledger::QueueWidth::kUnknown) return {};
  const bool is_exclusive = is_barrier || label->queue_width == ledger::QueueWidth::kSerial;
  return ObjectAt(queue, Kind::kDispatchQueue, is_exclusive ? 0 : ledger::kShared,
                  label->generation);
}

// libdispatch is about to die of SIGILL, without a word.
void ReportCallToItself(const ledger::Object& target, const Caller& caller) {
  if (const Recording recording; recording) {
    RecordIncident({.type = IncidentKind::kSelfDispatch, .target = target}, caller);
  }
  AskMonitor(protocol::Request::kAboutToDie);
}

struct PendingWork {
  ledger::Object lock;
  Work work;
  void* context;
  Caller caller;
  WaitLevel level;
  ThreadState* waiter;
};

void RunHolding(void* raw) {
  auto& pending = *static_cast<PendingWork*>(raw);
  // Work for the main queue, or for a queue that targets it, runs on the main thread.
  if (pending.waiter != &thread_state) return pending.work(pending.context);
  EndWait(pending.level);
  pending.level = kNoWait;
  RecordAcquire(pending.lock, pending.caller);
  pending.work(pending.context);
  RecordRelease(At<void>(pending.lock.address));
}

// libdispatch ends the process if work throws, so nothing unwinds through here.
template <typename Function>
void WaitAndRun(Function& real, const ledger::Object& lock, const Caller& caller, void* context,
                Work work) {
  PendingWork pending{
      lock,         work, context, caller, BeginWait({.object = lock, .is_scope = true}, caller),
      &thread_state};
  real(At<void>(lock.address), &pending, RunHolding);
  EndWait(pending.level);
}

template <typename Function>
void CallQueue(Function& real, bool is_barrier, const Caller& caller, void* queue, void* context,
               Work work) {
  const void* origin = current_queue();
  ledger::Object lock{};
  bool calls_itself = false;
  if (const Recording recording; recording) {
    lock = KnownQueue(queue, is_barrier);
    if (lock.kind != Kind::kNone && (lock.mode & ledger::kShared) == 0) {
      calls_itself =
          libdispatch::OwnerIn(Load(*At<uint32_t>(lock.address + libdispatch::kStateOffset))) ==
          OwnSlot().thread.tid;
      RecordIncident(
          {.type = IncidentKind::kSyncCall, .origin = KnownQueue(origin, false), .target = lock},
          caller);
    }
  }
  if (lock.kind == Kind::kNone) return real(queue, context, work);
  if (calls_itself) ReportCallToItself(lock, caller);
  WaitAndRun(real, lock, caller, context, work);
}

// A block from dispatch_block_create has code inside libdispatch, and flags that only that reads.
template <typename Function>
bool IsPlainBlock(const Block* block, Function& real) {
  const Recording recording;
  if (!recording) return false;
  UpdateModules();
  return FindModule(AsWord(block->invoke)) != FindModule(AsWord(real.get()));
}

void Posting(const void* queue) {
  const Recording recording;
  const ledger::Object serial = recording ? KnownQueue(queue, false) : ledger::Object{};
  if (serial.kind != Kind::kNone && serial.mode == 0) NotePost({serial, 0});
}

}  // namespace

WG_WRAP(void*, DispatchCreate, "dispatch_queue_create", (const char* name, void* attributes)) {
  void* queue = real_DispatchCreate(name, attributes);
  const Recording recording;
  if (ledger::Label* label = recording && queue != nullptr ? LabelFor(queue) : nullptr) {
    CopyName(label->name, name);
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
  const ledger::Object lock = ObjectAt(flag, Kind::kOnce);
  if (libdispatch::OwnerIn(static_cast<uint32_t>(Load(*flag))) == OwnTid())
    ReportCallToItself(lock, ThisCaller());
  const auto real = [flag](void* /*lock*/, void* pending, Work run) {
    real_DispatchOnce(flag, pending, run);
  };
  WaitAndRun(real, lock, ThisCaller(), context, work);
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
