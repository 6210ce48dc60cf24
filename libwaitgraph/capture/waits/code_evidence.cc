#include "libwaitgraph/capture/waits/code_evidence.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/waits/holder_stacks.h"
#include "libwaitgraph/capture/waits/takers.h"

namespace waitgraph {
namespace {

bool WakesAThread(std::string_view callee) {
  static const std::set<std::string_view> kWords = {"post", "signal",  "broadcast", "notify",
                                                    "wake", "syscall", "release"};
  return HasOwnWord(callee, kWords);
}

// Whether it may use a descriptor or end a process, or get another thread to.
bool ActsForProcess(std::string_view callee) {
  static const std::set<std::string_view> kWords = {
      "read",    "readv",  "pread",   "recv",    "recvfrom", "recvmsg", "fread",  "fgets",
      "getline", "getc",   "fgetc",   "fscanf",  "splice",   "write",   "writev", "pwrite",
      "send",    "sendto", "sendmsg", "fwrite",  "fputs",    "fflush",  "flush",  "close",
      "fclose",  "flock",  "pclose",  "fcntl",   "lockf",    "exit",    "kill",   "raise",
      "abort",   "create", "start",   "shutdown"};
  return HasOwnWord(callee, kWords) || WakesAThread(callee);
}

class CodeEvidence {
 public:
  CodeEvidence(CaptureBuilder& builder, ProcessId process)
      : builder_(builder), process_(process), target_(builder.target(process)), stacks_(target_) {
    for (const Subject& subject : builder.subjects()) {
      if (subject.process == process && !IsGone(builder[subject.actor]))
        threads_.push_back(&subject);
    }
  }

  void Add() {
    const std::set<ActorId> holders = ListHoldersOfAwaitedLocks();
    std::set<ResourceId> done;
    for (const Subject* waiter : threads_) {
      const Actor& actor = builder_[waiter->actor];
      if (!actor.is_settled || actor.waits.empty()) continue;
      NoteIfUnconditional(*waiter);
      const ResourceId id = actor.waits.front().resource;
      const Resource& awaited = builder_[id];
      const bool is_ownerless =
          IsInMemory(awaited.kind) && awaited.holds.empty() && !awaited.knows_signallers;
      if (is_ownerless && (IsLock(awaited.kind) || holders.contains(waiter->actor)) &&
          done.insert(id).second) {
        AddSleepersThatMayEnd(id);
      }
    }
    for (Resource& resource : builder_.snapshot().resources.rows) {
      if (resource.kind == ResourceKind::kAnyThread && resource.process == process_)
        DropIdleThreads(resource.holds);
    }
  }

 private:
  std::set<ActorId> ListHoldersOfAwaitedLocks() const {
    std::set<ResourceId> locks;
    for (const Subject* waiter : threads_) {
      for (const Wait& wait : builder_[waiter->actor].waits) {
        if (IsLock(builder_[wait.resource].kind)) locks.insert(wait.resource);
      }
    }
    std::set<ActorId> holders;
    for (const ResourceId id : locks) {
      for (const Hold& hold : builder_[id].holds) holders.insert(hold.actor);
    }
    return holders;
  }

  // Innermost first, without the C and C++ runtimes.
  std::vector<Address> ProgramsCodeOn(const Subject& thread) {
    std::vector<Address> pcs = stacks_.Of(thread).pcs;
    std::erase_if(pcs, [&](Address pc) {
      const Module* module = target_.symbolizer().ModuleAt(pc);
      return module != nullptr && target_.runtimes->IsFoundation(module->path);
    });
    return pcs;
  }

  // A wrapper may have the call, and its caller the loop.
  void NoteIfUnconditional(const Subject& waiter) {
    constexpr uint64_t kReachOfAPredicate = 48;
    Wait& wait = builder_[waiter.actor].waits.front();
    const Resource& awaited = builder_[wait.resource];
    if (awaited.kind != ResourceKind::kCondvar || !awaited.last_signal ||
        awaited.last_signal->had_waiters)
      return;
    for (const Address pc : ProgramsCodeOn(waiter)) {
      const Code code = stacks_.calls().CodeAround(pc);
      if (code.bytes.empty() || MayLoopOver(code, pc, kReachOfAPredicate)) return;
      if (HasOwnWord(target_.symbolizer().FunctionAt(pc), {"wait"})) continue;
      wait.is_unconditional = true;
      return;
    }
  }

  // A heartbeat has no code that would release a lock or give a signal, and a slow worker has.
  void AddSleepersThatMayEnd(ResourceId id) {
    // A library's idle threads signal only objects of its own.
    const auto wakes = [&](Address pc) {
      const Module* module = target_.symbolizer().ModuleAt(pc);
      return module != nullptr &&
             !target_.runtimes->IsLibraryFrame({.function = "?", .module = module->path}) &&
             stacks_.calls().MayCall(pc, WakesAThread);
    };
    for (const Subject* other : threads_) {
      if (builder_[other->actor].activity == Activity::kBlocked) continue;
      const std::vector<Address> pcs = ProgramsCodeOn(*other);
      if (IsLock(builder_[id].kind) ? MayReleaseALock(target_, stacks_.calls(), pcs)
                                    : std::ranges::any_of(pcs, wakes)) {
        builder_[id].signallers.push_back(other->actor);
      }
    }
  }

  // It goes round a loop all of whose calls can be told, and none of its functions acts.
  bool LoopsIdly(const Subject& thread) {
    const RawStack stack = stacks_.Of(thread);
    if (stack.is_cut_short || stack.is_trail) return false;
    bool is_in_loop = false;
    for (const Address pc : ProgramsCodeOn(thread)) {
      const Code code = stacks_.calls().CodeAround(pc);
      if (code.bytes.empty() || stacks_.calls().MayCall(pc, ActsForProcess) ||
          (!is_in_loop && MayCallThroughPointer(code))) {
        return false;
      }
      is_in_loop = is_in_loop || MayLoopOver(code, pc);
    }
    return is_in_loop;
  }

  // One that only another thread can wake is never the first to act.
  bool IsIdle(const Subject& thread) {
    const Actor& actor = builder_[thread.actor];
    if (thread.thread.tid == target_.pid ||
        (actor.activity == Activity::kRunning && !thread.thread.has_woken))
      return false;
    if (actor.waits.empty()) return LoopsIdly(thread);
    const bool is_parked = builder_[actor.waits.front().resource].kind == ResourceKind::kCondvar &&
                           actor.waits.size() == 1;
    return is_parked &&
           ((actor.activity == Activity::kBlocked && actor.is_settled) || LoopsIdly(thread));
  }

  void DropIdleThreads(std::vector<Hold>& threads) {
    std::vector<Hold> active = threads;
    std::erase_if(active,
                  [&](const Hold& hold) { return IsIdle(*builder_.SubjectOf(hold.actor)); });
    if (active.empty() || active.size() == threads.size()) return;
    for (Hold& hold : active) hold.confidence = Confidence::kInferred;
    threads = std::move(active);
  }

  CaptureBuilder& builder_;
  ProcessId process_;
  Target& target_;
  HolderStacks stacks_;
  std::vector<const Subject*> threads_;
};

}  // namespace

void AddCodeEvidence(CaptureBuilder& builder) {
  for (const ProcessId process : builder.target_ids()) {
    if (builder.target(process).memory != nullptr) CodeEvidence(builder, process).Add();
  }
}

}  // namespace waitgraph
