#include "libwaitgraph/capture/waits/futex_waits.h"

#include "libwaitgraph/symbols/frame_pointer.h"

namespace waitgraph {
namespace {

std::optional<ResourceKind> KindFromCallers(Target& target, const ThreadState& thread) {
  const ledger::Wait* wait = RecordedWait(thread);
  // Unlike the kernel, the ledger has the frame pointer.
  std::optional<Registers> registers =
      wait != nullptr && wait->is_scope == 0 ? RegistersAt(wait->site) : thread.registers;
  if (!registers) return std::nullopt;
  Symbolizer& symbolizer = target.symbolizer();
  const Backtrace callers =
      UnwindSleeper(symbolizer, *registers, *target.memory, *target.memory, kFramesThatNameAFutex);
  for (const Address pc : callers.pcs) {
    if (const auto kind = target.runtimes->KindAwaitedIn(symbolizer.FunctionAt(pc))) return kind;
  }
  return std::nullopt;
}

}  // namespace

bool AddFutexWait(CaptureBuilder& builder, LockTable& locks, const Subject& waiter) {
  const ThreadState& thread = waiter.thread;
  const std::optional<FutexWait> futex = thread.call ? AsFutexWait(*thread.call) : std::nullopt;
  if (!futex || !thread.is_settled || !thread.registers || waiter.target.memory == nullptr ||
      builder[waiter.actor].activity == Activity::kRunning) {
    return false;
  }
  const RuntimeWait decoded =
      waiter.target.runtimes->ExplainFutex(waiter.target.AsScene(), thread, *futex)
          .value_or(RuntimeWait{ResourceKind::kFutex, futex->word});
  Wait wait{.is_shared = decoded.waits_to_read,
            .patience = futex->has_timeout ? Patience::kTimed : Patience::kForever};
  if (decoded.kind == ResourceKind::kThreadExit) {
    const std::optional<ActorId> joined = builder.LiveThread(waiter.process, decoded.owner);
    if (!joined) return false;
    wait.resource = builder.ExitOf(*joined);
  } else if (IsLock(decoded.kind)) {
    wait.resource = locks.AwaitedWithOwner(waiter, decoded.kind, decoded.object, decoded.owner,
                                           decoded.is_process_shared);
  } else {
    wait.resource = builder.ResourceAt(waiter.process, decoded.kind, decoded.object).id;
  }
  builder[waiter.actor].waits.push_back(wait);
  return true;
}

void ExplainFutexByCallers(CaptureBuilder& builder, LockTable& locks, const Subject& waiter,
                           bool is_thorough) {
  Target& target = waiter.target;
  const std::vector<Wait>& waits = builder[waiter.actor].waits;
  if (waits.empty() || !waiter.thread.is_settled || target.memory == nullptr) return;
  const ResourceId id = waits.front().resource;
  const Address word = builder[id].address;
  if (builder[id].kind != ResourceKind::kFutex ||
      (!is_thorough && !target.runtimes->CouldNameOwner(*target.memory, word))) {
    return;
  }
  const std::optional<ResourceKind> kind = KindFromCallers(target, waiter.thread);
  if (!kind) return;
  builder[id].kind = *kind;
  if (const OwnerField* field = target.runtimes->OwnerFieldOf(*kind)) {
    locks.SetOwner(waiter, id, field->read(*target.memory, word).value_or(0));
  }
}

}  // namespace waitgraph
