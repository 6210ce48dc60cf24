#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/capture/stacks.h"
#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Equal stacks get one id, by which the renderers group threads.
void ResolveStacks(Capture& capture, const ResolveOptions& options) {
  Snapshot& snapshot = capture.snapshot;
  snapshot.stacks = {};
  std::map<ProcessId, StackReader> readers;
  std::map<RawStack, StackId> known;
  std::vector<std::optional<StackId>> resolved(capture.stack_sources.size());
  std::vector<RawStack> raw_stacks;
  ForEachId(snapshot, [&]<typename Id>(Id& id) {
    if constexpr (std::is_same_v<Id, StackId>) {
      std::optional<StackId>& result = resolved[Index(id)];
      if (!result) {
        const StackSource& source = capture.stack_sources[Index(id)];
        Target& target = *capture.targets[Index(source.process)];
        StackReader& reader =
            readers.try_emplace(source.process, target, options.may_stop).first->second;
        const auto [entry, is_new] =
            known.try_emplace(reader.Read(source), static_cast<StackId>(raw_stacks.size()));
        if (is_new) raw_stacks.push_back(entry->first);
        result = entry->second;
      }
      id = *result;
    }
  });
  // Debug information is slow, so it is read after every live stack.
  for (const RawStack& raw : raw_stacks) snapshot.stacks.Add(Symbolize(raw));
}

// A bare futex is told apart by the code that waits on it.
std::optional<ResourceKind> KindFromFrames(const Stack& stack) {
  constexpr std::pair<std::string_view, ResourceKind> kWaiters[] = {
      {"_M_futex_wait_until", ResourceKind::kFuture},
      {"__cxa_guard_acquire", ResourceKind::kStaticGuard},
      {"g_mutex_lock", ResourceKind::kGlibMutex},
      {"g_cond_wait", ResourceKind::kCondvar},
      {"dispatch_group_wait", ResourceKind::kDispatchGroup},
      {"QBasicMutex::lockInternal", ResourceKind::kQtMutex},
      {"QSemaphore::", ResourceKind::kSemaphore},
      {"Mutex::lock_contended", ResourceKind::kRustMutex},
      {"RwLock::read_contended", ResourceKind::kRustRwlock},
      {"RwLock::write_contended", ResourceKind::kRustRwlock},
      {"Condvar::wait", ResourceKind::kCondvar},
  };
  constexpr size_t kInnermostFrames = 8;
  for (size_t i = 0; i < std::min(stack.frames.size(), kInnermostFrames); ++i) {
    for (const auto& [function, kind] : kWaiters) {
      if (Contains(stack.frames[i].function, function)) return kind;
    }
  }
  return std::nullopt;
}

void RefineFutexes(Snapshot& snapshot) {
  for (const Actor& actor : snapshot.actors.rows) {
    if (actor.waits.empty() || !actor.stack) continue;
    Resource& resource = snapshot.resources[actor.waits.front().resource];
    if (resource.kind != ResourceKind::kFutex) continue;
    resource.kind = KindFromFrames(snapshot.stacks[*actor.stack]).value_or(resource.kind);
  }
}

// A lock on the heap is often known by a global that points to it, as with a GRWLock. Only the
// data of the module that waits for it is searched.
std::string NameOfPointerTo(Target& target, Address lock, const Stack& waiter) {
  constexpr uint64_t kMaxData = uint64_t{4} << 20;
  const size_t site = SiteIndex(waiter);
  if (target.memory == nullptr || site == waiter.frames.size()) return "";
  const auto mapping =
      std::ranges::find(target.mappings(), waiter.frames[site].module, &Mapping::path);
  const Module* module =
      mapping != target.mappings().end() ? target.symbolizer().ModuleAt(mapping->start) : nullptr;
  if (module == nullptr) return "";
  // Data comes last in a module, and what is before it may be missing from a core.
  const uint64_t lowest =
      std::max(Raw(module->start), Raw(module->end) - std::min(kMaxData, Raw(module->end)));
  for (Address page{Raw(module->end) / kPageSize * kPageSize}; Raw(page) > lowest;
       page = page - kPageSize) {
    const std::vector<Address> words =
        target.memory->ReadArray<Address>(page, kPageSize / sizeof(Address));
    const auto pointer = std::ranges::find(words, lock);
    if (pointer == words.end()) continue;
    const std::string name = target.symbolizer().VariableAt(
        page + static_cast<size_t>(pointer - words.begin()) * sizeof(Address));
    return name.empty() ? name : "*" + name;
  }
  return "";
}

void NameLocksOnTheHeap(Capture& capture) {
  constexpr size_t kMaxSearches = 16;
  Snapshot& snapshot = capture.snapshot;
  std::set<ResourceId> searched;
  for (const Actor& actor : snapshot.actors.rows) {
    if (actor.waits.empty() || !actor.stack || searched.size() == kMaxSearches) continue;
    Resource& lock = snapshot.resources[actor.waits.back().resource];
    if (IsLock(lock.kind) && lock.name.empty() && capture.targets[Index(lock.process)] != nullptr &&
        searched.insert(actor.waits.back().resource).second) {
      lock.name = NameOfPointerTo(*capture.targets[Index(lock.process)], lock.address,
                                  snapshot.stacks[*actor.stack]);
    }
  }
}

void NameGlobals(Capture& capture) {
  for (Resource& resource : capture.snapshot.resources.rows) {
    Target* target = capture.targets[Index(resource.process)].get();
    if (target != nullptr && IsInMemory(resource.kind) && resource.name.empty()) {
      resource.name = target->symbolizer().VariableAt(resource.address);
    }
  }
}

}  // namespace

Snapshot Resolve(Capture capture, const ResolveOptions& options) {
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target != nullptr && options.runtime_lines) target->WantRuntimeLines();
  }
  ResolveStacks(capture, options);
  RefineFutexes(capture.snapshot);
  NameGlobals(capture);
  NameLocksOnTheHeap(capture);
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target == nullptr) continue;
    std::ranges::move(target->SymbolProblems(), std::back_inserter(capture.snapshot.blind_spots));
  }
  return std::move(capture.snapshot);
}

}  // namespace waitgraph
