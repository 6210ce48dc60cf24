#include <algorithm>
#include <map>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/capture/stacks/interpreted_frames.h"
#include "libwaitgraph/capture/stacks/resource_names.h"
#include "libwaitgraph/capture/stacks/stack_reader.h"
#include "libwaitgraph/model/each_id.h"

namespace waitgraph {
namespace {

// By module, build id and offset. Processes that have loaded the same file may share one.
using PlacesOfFrames = std::map<std::tuple<std::string, std::string, Address>, LoadedPlace>;

// Equal stacks get one id, by which the renderers group threads.
PlacesOfFrames ResolveStacks(Capture& capture, const ResolveOptions& options) {
  Snapshot& snapshot = capture.snapshot;
  snapshot.stacks = {};
  std::map<ProcessId, StackReader> readers;
  std::map<RawStack, StackId> known;
  std::vector<std::optional<StackId>> resolved(capture.stack_sources.size());
  std::vector<std::pair<RawStack, const Runtimes*>> raw_stacks;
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
        if (is_new) raw_stacks.emplace_back(entry->first, target.runtimes);
        result = entry->second;
      }
      id = *result;
    }
  });
  // Debug information is slow, so it is read after every live stack.
  PlacesOfFrames places;
  for (const auto& [raw, runtimes] : raw_stacks) {
    snapshot.stacks.Add(Symbolize(raw, *runtimes));
    for (const Address pc : raw.pcs) {
      const Frame& frame = raw.symbolizer->FramesAt(pc).front();
      places.try_emplace({frame.module, frame.build_id, frame.offset},
                         LoadedPlace{raw.symbolizer, pc});
    }
  }
  return places;
}

}  // namespace

Snapshot Resolve(Capture capture, const ResolveOptions& options) {
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target != nullptr && options.runtime_lines) target->WantRuntimeLines();
  }
  const PlacesOfFrames places = ResolveStacks(capture, options);
  NameResources(capture, options, [&](const Frame& frame) {
    const auto place = places.find({frame.module, frame.build_id, frame.offset});
    return place != places.end() ? std::optional(place->second) : std::nullopt;
  });
  NameInterpretedThreads(capture);
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target == nullptr) continue;
    std::ranges::move(target->SymbolProblems(), std::back_inserter(capture.snapshot.blind_spots));
  }
  return std::move(capture.snapshot);
}

}  // namespace waitgraph
