#include "libwaitgraph/capture/waits/executors.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace waitgraph {

ExecutorTable::ExecutorTable(CaptureBuilder& builder, ProcessId process)
    : builder_(builder), process_(process), call_code_(builder, process) {
  for (const Subject& subject : builder.subjects()) {
    if (subject.process != process || !subject.thread.recorded) continue;
    for (const ledger::Object& queue : subject.thread.recorded->services) {
      servers_[KeyOf(queue)].push_back(subject.actor);
    }
  }
}

ExecutorTable::Key ExecutorTable::KeyOf(const ledger::Object& executor) {
  return {executor.kind, executor.address, executor.generation};
}

const ledger::Label* ExecutorTable::LabelAt(Address address) {
  if (!labels_) labels_ = builder_.target(process_).ledger->Labels();
  const auto found = labels_->find(address);
  return found != labels_->end() ? &found->second : nullptr;
}

std::vector<Hold> ExecutorTable::ServersOf(const ledger::Object& executor) {
  std::vector<Hold> holds;
  if (executor.kind == ledger::Kind::kThreadLoop) {
    const auto thread =
        builder_.ThreadWithSerial(process_, static_cast<uint32_t>(executor.address));
    return {{thread ? *thread : builder_.AddGoneThread(process_, 0, Activity::kExited),
             HoldMode::kServes}};
  }
  if (const auto live = servers_.find(KeyOf(executor)); live != servers_.end()) {
    for (const ActorId server : live->second) holds.push_back({server, HoldMode::kServes});
    return holds;
  }
  for (const ledger::FormerServer& former : builder_.target(process_).ledger->FormerServers()) {
    if (KeyOf(former.queue) != KeyOf(executor)) continue;
    // A thread that has left the loop but lives may come back to it.
    holds.push_back({builder_.RecordedThread(process_, former.thread), HoldMode::kServes,
                     Confidence::kInferred});
  }
  return holds;
}

ResourceId ExecutorTable::Find(const ledger::Object& executor) {
  const Address address{executor.address};
  const auto [id, is_new] =
      builder_.ResourceAt(process_, ResourceKind::kExecutor, address, executor.generation);
  if (!is_new) return id;
  std::vector<Hold> holds = ServersOf(executor);
  const ledger::Label* label = LabelAt(address);
  Resource& resource = builder_[id];
  resource.need = Need::kAny;
  resource.holds = std::move(holds);
  if (label != nullptr &&
      (executor.kind == ledger::Kind::kQueue || label->generation == executor.generation)) {
    resource.name = TextOf(label->name.text);
    if (label->layer != ledger::kNoLayer) resource.layer = label->layer;
  }
  if (resource.name.empty() && !resource.holds.empty()) {
    resource.name = builder_[resource.holds.front().actor].name;
  }
  return id;
}

std::map<Address, ExecutorTable::RunningStrand> ExecutorTable::FindRunningStrands() const {
  std::map<Address, RunningStrand> strands;
  Target& target = builder_.target(process_);
  if (target.memory == nullptr) return strands;
  for (const Subject& subject : builder_.subjects()) {
    if (subject.process != process_ || !subject.thread.is_settled) continue;
    // A thread that idles on a condition variable is in no handler, and most threads are idle.
    const ledger::Wait* wait = RecordedWait(subject.thread);
    if (wait == nullptr || wait->object.kind == ledger::Kind::kCondvar) continue;
    for (const Runtimes::RunningStrand& each :
         target.runtimes->StrandsRunningAbove(target.AsScene(), Address{wait->site.sp()})) {
      strands.emplace(each.mutex, RunningStrand{each.name, subject.actor});
    }
  }
  return strands;
}

std::optional<ResourceId> ExecutorTable::StrandWith(Address mutex) {
  if (!strands_) strands_ = FindRunningStrands();
  const auto strand = strands_->find(mutex);
  if (strand == strands_->end()) return std::nullopt;
  const ResourceId id = builder_.ResourceAt(process_, ResourceKind::kExecutor, mutex).id;
  builder_[id].name = strand->second.name;
  builder_[id].need = Need::kAny;
  builder_[id].holds = {{strand->second.runner, HoldMode::kServes}};
  return id;
}

std::optional<ResourceId> ExecutorTable::AnyOf(std::span<const ledger::Object> queues) {
  std::vector<ResourceId> known;
  for (const ledger::Object& queue : queues) {
    if (queue.kind != ledger::Kind::kQueue || ServersOf(queue).empty()) continue;
    known.push_back(Find(queue));
  }
  if (known.size() <= 1) return known.empty() ? std::nullopt : std::optional(known.front());
  const Place place{0, Index(process_), absl::HashOf(known)};
  const auto [id, is_new] = builder_.ResourceAt(process_, ResourceKind::kExecutor,
                                                builder_[known.front()].address, place);
  if (!is_new) return id;
  Resource& either = builder_[id];
  either.need = Need::kAny;
  for (const ResourceId one : known) {
    either.name += (either.name.empty() ? "" : " or ") + builder_[one].name;
    for (const Hold& hold : builder_[one].holds) {
      if (std::ranges::find(either.holds, hold.actor, &Hold::actor) == either.holds.end()) {
        either.holds.push_back(hold);
      }
    }
  }
  return id;
}

}  // namespace waitgraph
