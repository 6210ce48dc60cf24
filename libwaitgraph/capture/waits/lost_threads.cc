#include "libwaitgraph/capture/waits/lost_threads.h"

#include <algorithm>

#include "libwaitgraph/capture/waits/signallers.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

class ForkedChild {
 public:
  ForkedChild(CaptureBuilder& builder, ProcessId process, std::vector<ledger::LostThread> lost)
      : builder_(builder), process_(process), lost_(std::move(lost)) {}

  void Explain() {
    for (const Subject& each : builder_.subjects()) {
      if (each.process != process_) continue;
      if (builder_[each.actor].activity == Activity::kLostInFork)
        builder_[each.actor].fork_stack = ForkStack();
      // What is in shared memory is still the parent's threads' to signal.
      if (builder_[each.actor].activity != Activity::kBlocked || builder_[each.actor].waits.empty())
        continue;
      const ResourceId awaited = builder_[each.actor].waits.front().resource;
      if (builder_[awaited].kind == ResourceKind::kCondvarWaiters) {
        AddLostWaiters(awaited);
      } else if (each.thread.inner_tid == each.target.inner_pid) {
        // A thread that the child has started may be the new worker of an old queue, and idle.
        AddLostWakers(each);
      }
    }
  }

 private:
  std::optional<StackId> ForkStack() {
    return builder_.SavedStack(process_, builder_.target(process_).ledger->ForkSite());
  }

  ActorId ActorOf(const ledger::LostThread& lost) {
    for (const ActorId id : builder_.snapshot().actors.ids()) {
      const Actor& known = builder_[id];
      if (known.process == process_ && known.activity == Activity::kLostInFork &&
          known.tid == lost.thread.tid) {
        return id;
      }
    }
    const ActorId id = builder_.AddGoneThread(process_, lost.thread.tid, Activity::kLostInFork);
    builder_[id].name = TextOf(lost.thread.name);
    builder_[id].fork_stack = ForkStack();
    return id;
  }

  void Blame(ResourceId awaited, Need need, const ledger::LostThread& lost) {
    const ActorId actor = ActorOf(lost);
    builder_[awaited].need = need;
    builder_[awaited].holds.push_back({actor, HoldMode::kServes, Confidence::kInferred});
  }

  // The copy of a condition variable still counts them.
  void AddLostWaiters(ResourceId condvar) {
    if (!builder_[condvar].holds.empty()) return;
    for (const ledger::LostThread& lost : lost_) {
      if (lost.awaited.kind == ledger::Kind::kCondvar &&
          Address{lost.awaited.address} == builder_[condvar].address) {
        Blame(condvar, Need::kAll, lost);
      }
    }
  }

  static bool WasPartnerOf(const ledger::LostThread& lost, const ledger::Wait& wait) {
    const auto is_its_queue = [&](const ledger::Object& mutex) {
      return lost.queue != 0 && mutex.address == lost.queue;
    };
    if (wait.object.kind == ledger::Kind::kBarrier)
      return lost.awaited.address == wait.object.address;
    return std::ranges::count(lost.signalled, wait.object.address) > 0 ||
           is_its_queue(wait.mutex) || std::ranges::any_of(wait.targets, is_its_queue);
  }

  // Empty for the program itself, and for the code that every thread passes through.
  std::string_view LibraryAt(Address code) const {
    const Target& target = builder_.target(process_);
    const Mapping* mapping = target.view().MappingAt(code);
    const std::string_view file = mapping != nullptr ? BaseName(mapping->path) : "";
    return Contains(file, ".so") && !target.runtimes->IsFoundation(file) ? file : "";
  }

  void AddLostWakers(const Subject& waiter) {
    const std::optional<ResourceId> awaited = OwnerlessWaitOf(builder_, waiter);
    if (!awaited || std::ranges::any_of(builder_[*awaited].signallers,
                                        [&](ActorId each) { return each != waiter.actor; })) {
      return;
    }
    const ledger::Wait* wait = RecordedWait(waiter.thread);
    for (const ledger::LostThread& lost : lost_) {
      if (wait != nullptr && WasPartnerOf(lost, *wait)) Blame(*awaited, Need::kAny, lost);
    }
    if (!builder_[*awaited].holds.empty() || !waiter.thread.registers) return;
    // A library that waits in its own code waits for the threads that it has started.
    const std::string_view library =
        LibraryAt(wait != nullptr ? Address{wait->site.pc} : waiter.thread.registers->pc);
    for (const ledger::LostThread& lost : lost_) {
      if (!library.empty() && LibraryAt(Address{lost.routine}) == library)
        Blame(*awaited, Need::kAny, lost);
    }
  }

  CaptureBuilder& builder_;
  ProcessId process_;
  std::vector<ledger::LostThread> lost_;
};

}  // namespace

void AddLostThreads(CaptureBuilder& builder) {
  for (const ProcessId process : builder.target_ids()) {
    const std::optional<Ledger>& ledger = builder.target(process).ledger;
    if (!ledger) continue;
    std::vector<ledger::LostThread> lost = ledger->LostThreads();
    if (!lost.empty()) ForkedChild(builder, process, std::move(lost)).Explain();
  }
}

}  // namespace waitgraph
