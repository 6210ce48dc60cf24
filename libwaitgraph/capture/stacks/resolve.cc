#include <algorithm>
#include <map>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/capture/stacks/resource_names.h"
#include "libwaitgraph/capture/stacks/stack_reader.h"
#include "libwaitgraph/model/each_id.h"

namespace waitgraph {
namespace {

// Equal stacks get one id, by which the renderers group threads.
void ResolveStacks(Capture& capture, const ResolveOptions& options) {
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
  for (const auto& [raw, runtimes] : raw_stacks) snapshot.stacks.Add(Symbolize(raw, *runtimes));
}

}  // namespace

Snapshot Resolve(Capture capture, const ResolveOptions& options) {
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target != nullptr && options.runtime_lines) target->WantRuntimeLines();
  }
  ResolveStacks(capture, options);
  NameResources(capture);
  for (const std::shared_ptr<Target>& target : capture.targets) {
    if (target == nullptr) continue;
    std::ranges::move(target->SymbolProblems(), std::back_inserter(capture.snapshot.blind_spots));
  }
  return std::move(capture.snapshot);
}

}  // namespace waitgraph
