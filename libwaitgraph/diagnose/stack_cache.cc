#include "libwaitgraph/diagnose/stack_cache.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "libwaitgraph/model/each_id.h"

namespace waitgraph {
namespace {

constexpr uint64_t kLastingWaitMs = 300;
constexpr size_t kMaxEntries = 20'000;
constexpr int kLearningShare = 5;  // It takes at most one part in this many of a core.

uint32_t SerialOf(const ThreadState& thread) {
  return thread.recorded ? thread.recorded->name.serial : 0;
}

std::vector<StackId> StacksUsedBy(const Snapshot& snapshot) {
  std::vector<StackId> used;
  ForEachId(snapshot, [&]<typename Id>(const Id& id) {
    if constexpr (std::same_as<Id, StackId>) used.push_back(id);
  });
  return used;
}

}  // namespace

std::optional<StackCache::Key> StackCache::KeyOf(const Capture& capture, StackId id) {
  const auto& [process, origin] = capture.stack_sources[Index(id)];
  const Target& target = *capture.targets[Index(process)];
  if (!target.ledger) return std::nullopt;
  const auto key = [&, sort = origin.index()](uint64_t first, uint64_t second) {
    return Key{target.ledger->header().nonce, sort, first, second};
  };
  if (const auto* saved = std::get_if<StackSource::SavedSite>(&origin))
    return key(saved->id, absl::HashOf(saved->stands_for_many, saved->is_from_other_thread));
  if (const auto* held = std::get_if<StackSource::Held>(&origin)) {
    // A later thread may get the same stack memory, and reach the same depth by other calls.
    uint64_t path = absl::HashOf(SerialOf(target.threads[held->holder]), held->site.sp());
    if (held->site.trail_kind() == ledger::Trail::kReturnAddresses) {
      for (const uint64_t* pc = held->site.trail; pc != std::end(held->site.trail) && *pc != 0;
           ++pc)
        path = absl::HashOf(path, *pc);
    }
    return key(held->site.pc, path);
  }
  const auto* live = std::get_if<StackSource::Thread>(&origin);
  if (live == nullptr || target.threads[live->index].waited_ms < kLastingWaitMs)
    return std::nullopt;
  const ThreadState& thread = target.threads[live->index];
  return key(absl::HashOf(thread.tid, SerialOf(thread)), WaitToken(thread));
}

std::optional<StackCache::Key> StackCache::KeyOf(const Capture& capture, const Resource& resource) {
  const Target* target = capture.targets[Index(resource.process)].get();
  if (target == nullptr || !target->ledger || !resource.name.empty()) return std::nullopt;
  return Key{target->ledger->header().nonce, static_cast<size_t>(resource.kind),
             Raw(resource.address), 0};
}

void StackCache::Learn(const Capture& capture, const std::vector<StackId>& used) {
  const auto start = std::chrono::steady_clock::now();
  if (stacks_.size() + names_.size() > kMaxEntries) *this = {};
  const Snapshot resolved = waitgraph::Resolve(capture, {.may_stop = false, .source_names = false});
  const std::vector<StackId> results = StacksUsedBy(resolved);
  for (size_t i = 0; i < used.size(); ++i) {
    if (const auto key = KeyOf(capture, used[i])) stacks_[*key] = resolved.stacks[results[i]];
  }
  for (const ResourceId id : resolved.resources.ids()) {
    if (const auto key = KeyOf(capture, capture.snapshot.resources[id]))
      names_[*key] = resolved.resources[id].name;
  }
  next_learning_ = start + kLearningShare * (std::chrono::steady_clock::now() - start);
}

Snapshot StackCache::Resolve(Capture capture) {
  const std::vector<StackId> used = StacksUsedBy(capture.snapshot);
  // Saved sites are few, and come again, so they are always worth the time.
  const bool has_rested = std::chrono::steady_clock::now() >= next_learning_;
  const auto is_wanted = [&](StackId id) {
    const std::optional<Key> key = KeyOf(capture, id);
    return key && !stacks_.contains(*key) &&
           (has_rested || std::holds_alternative<StackSource::SavedSite>(
                              capture.stack_sources[Index(id)].origin));
  };
  if (std::ranges::any_of(used, is_wanted)) Learn(capture, used);

  Snapshot& snapshot = capture.snapshot;
  snapshot.stacks = {};
  absl::flat_hash_map<Key, StackId> added;
  ForEachId(snapshot, [&]<typename Id>(Id& id) {
    if constexpr (std::same_as<Id, StackId>) {
      const std::optional<Key> key = KeyOf(capture, id);
      const auto known = key ? stacks_.find(*key) : stacks_.end();
      const auto [entry, is_new] = added.try_emplace(key.value_or(Key()));
      if (is_new)
        entry->second = snapshot.stacks.Add(known != stacks_.end() ? known->second : Stack{});
      id = entry->second;
    }
  });
  for (Resource& resource : snapshot.resources.rows) {
    const std::optional<Key> key = KeyOf(capture, resource);
    if (const auto known = key ? names_.find(*key) : names_.end(); known != names_.end())
      resource.name = known->second;
  }
  return std::move(snapshot);
}

}  // namespace waitgraph
