#include "libwaitgraph/capture/waits/managed_threads.h"

#include <algorithm>
#include <map>

#include "libwaitgraph/symbols/frame_pointer.h"

namespace waitgraph {
namespace {

const Scheduler* SchedulerAmongLibraries(const Target& target) {
  for (const Mapping& mapping : target.view().mappings()) {
    if (const Scheduler* found = target.runtimes->SchedulerOfModule(mapping.path)) return found;
  }
  return nullptr;
}

// The one whose library called libc.
const Scheduler* SchedulerAboveLibc(Target& target, const ThreadState& thread) {
  constexpr size_t kFramesInLibcAndShim = 12;
  const ledger::Wait* wait = RecordedWait(thread);
  Registers registers = wait != nullptr ? RegistersAt(wait->site) : *thread.registers;
  Symbolizer& symbols = target.symbolizer();
  for (const Address pc :
       UnwindSleeper(symbols, registers, *target.memory, *target.memory, kFramesInLibcAndShim)
           .pcs) {
    const Module* module = symbols.ModuleAt(pc);
    if (module == nullptr) break;
    if (!target.runtimes->IsFoundation(module->path))
      return target.runtimes->SchedulerOfModule(module->path);
  }
  return nullptr;
}

}  // namespace

void SetAsideManagedThreads(CaptureBuilder& builder) {
  std::map<ProcessId, const Scheduler*> libraries;
  for (const ProcessId process : builder.target_ids()) {
    const Target& target = builder.target(process);
    const Scheduler* library = target.memory != nullptr ? SchedulerAmongLibraries(target) : nullptr;
    if (library != nullptr) builder.NoteBlindSpot(library->note, process);
    libraries[process] = library;
  }
  for (const Subject& subject : builder.subjects()) {
    Target& target = subject.target;
    const ThreadState& thread = subject.thread;
    if (target.memory == nullptr || !thread.registers || !thread.call) continue;
    const Scheduler* scheduler = nullptr;
    if (libraries[subject.process] != nullptr) scheduler = SchedulerAboveLibc(target, thread);
    if (scheduler == nullptr && RecordedWait(thread) == nullptr)
      scheduler = target.runtimes->SchedulerAt(target.symbolizer(), thread.registers->pc);
    if (scheduler == nullptr) continue;
    builder.NoteBlindSpot(scheduler->note, subject.process);
    Actor& actor = builder[subject.actor];
    const bool wants_lock =
        !actor.waits.empty() && IsLock(builder[actor.waits.front().resource].kind);
    if (wants_lock || !AsFutexWait(*thread.call) || actor.activity == Activity::kRunning) continue;
    actor.waits.clear();
    actor.activity = Activity::kManaged;
  }
}

}  // namespace waitgraph
