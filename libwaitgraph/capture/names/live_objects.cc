#include "libwaitgraph/capture/names/live_objects.h"

#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/capture/names/object_search.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxResourcesSought = 64;
constexpr size_t kMaxThreadsSearched = 64;
constexpr size_t kWaitersSearched = 2;
constexpr uint64_t kUsualStackSize = uint64_t{8} << 20;

struct SoughtResource {
  ResourceId id{};
  std::vector<ActorId> actors;  // Some of its waiters, and a holder.
  bool is_contended = false;
};

// The likeliest to be part of a finding come first.
std::vector<SoughtResource> ListSought(const Snapshot& snapshot, ProcessId process) {
  std::map<ResourceId, std::vector<ActorId>> waiters;
  for (const ActorId id : snapshot.actors.ids()) {
    for (const Wait& wait : snapshot.actors[id].waits) {
      if (waiters[wait.resource].size() < kWaitersSearched) waiters[wait.resource].push_back(id);
    }
  }
  std::vector<SoughtResource> sought;
  for (const ResourceId id : snapshot.resources.ids()) {
    const Resource& resource = snapshot.resources[id];
    if (resource.process != process || !IsInMemory(resource.kind) || HasFinalName(resource))
      continue;
    SoughtResource it{id, waiters[id], !waiters[id].empty() && !resource.holds.empty()};
    // The memory of a lock whose holder is gone may be gone too.
    if (!resource.holds.empty() && !IsGone(snapshot.actors[resource.holds.front().actor]))
      it.actors.push_back(resource.holds.front().actor);
    if (!it.actors.empty()) sought.push_back(std::move(it));
  }
  std::ranges::stable_sort(sought, std::greater{}, &SoughtResource::is_contended);
  sought.resize(std::min(sought.size(), kMaxResourcesSought));
  return sought;
}

const ThreadState* ThreadWhoseStackMayHave(const Target& target, Address address) {
  const ThreadState* nearest = nullptr;
  uint64_t least = kUsualStackSize;
  for (const ThreadState& thread : target.threads) {
    const uint64_t distance = thread.registers ? Raw(address) - Raw(thread.registers->sp()) : least;
    if (distance < least) std::tie(nearest, least) = std::pair(&thread, distance);
  }
  return nearest;
}

std::map<Address, GlobalVariable> GlobalsNearAny(const std::vector<SoughtResource>& sought,
                                                 SourceNamer& namer) {
  std::map<Address, GlobalVariable> globals;
  for (const SoughtResource& it : sought) {
    for (const std::span<const GlobalVariable> unit : namer.GlobalsNear(it.id)) {
      for (const GlobalVariable& global : unit) {
        if (global.address) globals.try_emplace(*global.address, global);
      }
    }
  }
  return globals;
}

}  // namespace

void NameLiveObjects(const Snapshot& snapshot, ProcessId process, Target& target,
                     SourceNamer& namer) {
  const std::vector<SoughtResource> sought = ListSought(snapshot, process);
  if (target.memory == nullptr || sought.empty()) return;
  ObjectSearch search(*target.memory);
  for (const SoughtResource& it : sought)
    search.Want(snapshot.resources[it.id].address, snapshot.resources[it.id].kind);
  const std::map<Address, GlobalVariable> globals = GlobalsNearAny(sought, namer);
  // The search keeps values, which live in these.
  std::map<pid_t, std::shared_ptr<const LiveStack>> stacks;
  const auto add_thread = [&](const ThreadState* thread) {
    if (thread == nullptr || search.IsDone() || stacks.size() == kMaxThreadsSearched ||
        stacks.contains(thread->tid)) {
      return;
    }
    stacks[thread->tid] = target.FramesOf(*thread);
    for (const LiveFrame& frame : stacks[thread->tid]->frames) search.AddFrame(frame);
  };
  const auto thread_of = [&](pid_t tid) {
    const auto thread = std::ranges::find(target.threads, tid, &ThreadState::tid);
    return thread != target.threads.end() ? &*thread : nullptr;
  };
  for (const SoughtResource& it : sought) {
    add_thread(ThreadWhoseStackMayHave(target, snapshot.resources[it.id].address));
    for (const ActorId id : it.actors) {
      const Actor& actor = snapshot.actors[id];
      if (actor.kind == ActorKind::kThread && actor.process == process)
        add_thread(thread_of(actor.tid));
    }
  }
  search.Run();
  add_thread(thread_of(target.pid));
  for (const auto& [address, global] : globals)
    search.AddGlobal(global.name, *global.type, address);
  search.Run();
  for (const SoughtResource& it : sought) {
    const Resource& resource = snapshot.resources[it.id];
    const MemberPath* path = search.PathTo(resource.address, resource.kind);
    // The name of a library's own local would mean nothing to the user.
    if (path != nullptr && (!path->NameOf(resource.address).member.empty() ||
                            !target.runtimes->IsLibraryFrame({path->function()}))) {
      namer.Offer(it.id, *path);
    }
  }
}

}  // namespace waitgraph
