#include "libwaitgraph/capture/stacks/resource_names.h"

#include <algorithm>
#include <set>

#include "libwaitgraph/capture/names/live_objects.h"
#include "libwaitgraph/capture/waits/futex_waits.h"
#include "libwaitgraph/model/sites.h"

namespace waitgraph {
namespace {

// The decoders neither stop a thread nor read debug information, and pass over one that has only
// just begun to wait. So a whole stack can still show what to call a futex that they left bare.
void NameBareFutexes(Capture& capture) {
  Snapshot& snapshot = capture.snapshot;
  for (const Actor& actor : snapshot.actors.rows) {
    if (actor.waits.empty() || !actor.stack) continue;
    Resource& futex = snapshot.resources[actor.waits.front().resource];
    const std::vector<Frame>& frames = snapshot.stacks[*actor.stack].frames;
    const size_t count = std::min(frames.size(), kFramesThatNameAFutex);
    for (size_t i = 0; i < count && futex.kind == ResourceKind::kFutex; ++i) {
      const Runtimes& runtimes = *capture.targets[Index(actor.process)]->runtimes;
      futex.kind = runtimes.KindAwaitedIn(frames[i].function).value_or(futex.kind);
    }
  }
}

// A lock on the heap is often known by a global that points to it, as with a GRWLock. Only the
// data of the module that waits for it is searched.
std::string NameOfPointerTo(Target& target, Address lock, const Stack& waiter) {
  constexpr uint64_t kMaxData = uint64_t{4} << 20;
  const size_t site = SiteIndex(waiter);
  if (target.memory == nullptr || site == waiter.frames.size()) return "";
  const auto mapping =
      std::ranges::find(target.view().mappings(), waiter.frames[site].module, &Mapping::path);
  const Module* module = mapping != target.view().mappings().end()
                             ? target.symbolizer().ModuleAt(mapping->start)
                             : nullptr;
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

// Where a global is in its file, unless there is no more to be learnt of it later.
std::optional<ModulePlace> PlaceToNameLater(Symbolizer& symbolizer, Address address) {
  const Module* module = symbolizer.ModuleAt(address);
  if (module == nullptr) return std::nullopt;
  const Frame& start = symbolizer.FramesAt(module->start).front();
  if (start.build_id.empty()) return std::nullopt;
  return ModulePlace{module->path, start.build_id,
                     start.offset + (Raw(address) - Raw(module->start))};
}

void NameGlobals(Capture& capture, SourceNamer* namer) {
  for (const ResourceId id : capture.snapshot.resources.ids()) {
    Resource& resource = capture.snapshot.resources[id];
    Target* target = capture.targets[Index(resource.process)].get();
    if (target == nullptr || !IsInMemory(resource.kind) || !resource.name.empty()) continue;
    Symbolizer& symbolizer = target->symbolizer();
    resource.name = symbolizer.VariableAt(resource.address);
    if (namer == nullptr || resource.kind == ResourceKind::kGil) continue;
    resource.global = PlaceToNameLater(symbolizer, resource.address);
    namer->NameGlobal(id, {&symbolizer, resource.address});
  }
}

}  // namespace

void NameResources(Capture& capture, const ResolveOptions& options,
                   const SourceNamer::Locate& locate) {
  NameBareFutexes(capture);
  std::optional<SourceNamer> namer;
  if (options.source_names) namer.emplace(capture.snapshot, locate);
  NameGlobals(capture, namer ? &*namer : nullptr);
  NameLocksOnTheHeap(capture);
  if (!namer) return;
  for (const ProcessId process : capture.snapshot.processes.ids()) {
    if (Target* target = capture.targets[Index(process)].get())
      NameLiveObjects(capture.snapshot, process, *target, *namer);
  }
  namer->NameFromSites();
  namer->Finish();
}

}  // namespace waitgraph
