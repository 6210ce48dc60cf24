#include "libwaitgraph/capture/waits/interpreted_waits.h"

#include <algorithm>
#include <csignal>

#include "libwaitgraph/runtimes/interpreter.h"

namespace waitgraph {
namespace {

// From what is at hand, since finding the interpreter takes symbols.
std::optional<FutexWait> PossibleSemaphoreWait(const ThreadState& thread) {
  const ledger::Wait* recorded = RecordedWait(thread);
  if (!thread.call || (recorded != nullptr && recorded->object.kind != ResourceKind::kSemaphore))
    return std::nullopt;
  const std::optional<FutexWait> futex = AsFutexWait(*thread.call);
  return futex && futex->expected == 0 ? futex : std::nullopt;
}

// The main thread runs the program's handlers in the middle of its waits. SIGINT always has one.
bool MayAwaitSignal(const Subject& waiter) {
  return waiter.thread.inner_tid == waiter.target.inner_pid &&
         std::ranges::any_of(std::array{SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM},
                             [&](int signal) { return waiter.target.Catches(signal); });
}

std::optional<Hold> InterpretedHold(CaptureBuilder& builder, const Subject& waiter,
                                    const InterpretedWait& wait) {
  std::optional<ActorId> owner = builder.LiveThread(waiter.process, wait.owner);
  if (wait.is_owner_gone) {
    owner = builder.AddGoneThread(
        waiter.process, 0,
        waiter.target.forked_without_exec ? Activity::kLostInFork : Activity::kExited);
  }
  if (!owner) return std::nullopt;
  Hold hold{.actor = *owner, .confidence = wait.confidence};
  if (wait.taken_at.empty()) return hold;
  StackSource::Interpreted site;
  for (const InterpretedFrame& frame : wait.taken_at) site.frames.push_back(frame.AsFrame());
  hold.stack = builder.AddStack({waiter.process, std::move(site)});
  return hold;
}

std::optional<ResourceId> InterpretedResource(CaptureBuilder& builder, const Subject& waiter,
                                              const InterpretedWait& wait) {
  if (wait.kind == ResourceKind::kThreadExit) {
    const std::optional<ActorId> joined = builder.LiveThread(waiter.process, wait.owner);
    return joined ? std::optional(builder.ExitOf(*joined)) : std::nullopt;
  }
  const auto [id, is_new] = builder.ResourceAt(waiter.process, wait.kind, wait.object);
  if (!is_new) return id;
  builder[id].name = wait.name;
  if (const std::optional<Hold> hold = InterpretedHold(builder, waiter, wait)) {
    builder[id].need = Need::kAll;
    builder[id].holds = {*hold};
  }
  return id;
}

}  // namespace

bool AddInterpretedWait(CaptureBuilder& builder, const Subject& waiter) {
  const std::optional<FutexWait> futex = PossibleSemaphoreWait(waiter.thread);
  if (!futex || builder[waiter.actor].activity == Activity::kRunning) return false;
  Interpreter* interpreter = waiter.target.interpreter();
  if (interpreter == nullptr) return false;
  const auto wait = interpreter->ExplainWait(waiter.thread.inner_tid, futex->word);
  const auto resource = wait ? InterpretedResource(builder, waiter, *wait) : std::nullopt;
  if (!resource) return false;
  const bool is_held = IsLock(builder[*resource].kind) && !builder[*resource].holds.empty();
  Actor& actor = builder[waiter.actor];
  actor.waits.push_back({.resource = *resource,
                         .patience = futex->has_timeout ? Patience::kTimed : Patience::kForever});
  if (actor.activity == Activity::kBlocked && !is_held && MayAwaitSignal(waiter))
    actor.activity = Activity::kInput;
  return true;
}

}  // namespace waitgraph
