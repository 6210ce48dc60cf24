#include "libwaitgraph/capture/builder.h"

#include <algorithm>
#include <csignal>

#include "libwaitgraph/process/system_calls.h"

namespace waitgraph {
namespace {

// Every thread starts with the program's name, which says nothing about the first.
std::string NameOf(const Target& target, const ThreadState& thread) {
  const bool is_unnamed = !thread.name.empty() && target.name.starts_with(thread.name);
  return thread.inner_tid == target.inner_pid && is_unnamed ? "main" : thread.name;
}

}  // namespace

CaptureBuilder::CaptureBuilder(std::vector<std::shared_ptr<Target>> targets) {
  capture_.targets = std::move(targets);
  for (const std::shared_ptr<Target>& target : capture_.targets) {
    target_ids_.push_back(snapshot().processes.Add({.pid = target->pid,
                                                    .name = target->name,
                                                    .has_ledger = target->ledger.has_value(),
                                                    .expects_alarm = target->Catches(SIGALRM),
                                                    .is_forked = target->forked_without_exec}));
    AddTarget(target_ids_.back());
  }
}

void CaptureBuilder::AddTarget(ProcessId process) {
  Target& source = target(process);
  std::ranges::copy(source.blind_spots, std::back_inserter(snapshot().blind_spots));
  std::ranges::copy(source.view().gaps(), std::back_inserter(snapshot().blind_spots));
  if (!source.ledger_problem.ok()) {
    snapshot().blind_spots.push_back({.kind = BlindSpotKind::kUnreadableLedger,
                                      .pid = source.pid,
                                      .detail = std::string(source.ledger_problem.message())});
  }
  for (size_t i = 0; i < source.threads.size(); ++i) {
    const ThreadState& thread = source.threads[i];
    const bool is_alive = thread.state != RunState::kExited;
    const ActorId id = snapshot().actors.Add(
        {.process = process,
         .tid = thread.tid,
         .name = NameOf(source, thread),
         .activity = ActivityOf(source.view(), thread),
         .system_call = thread.call ? SystemCallName(thread.call->number) : "",
         .wait_token = WaitToken(thread),
         .is_settled = thread.is_settled,
         .is_busy = thread.is_busy,
         .waited_ms = thread.waited_ms});
    if (is_alive) {
      (*this)[id].stack = AddStack({process, StackSource::Thread{i}});
      by_inner_tid_[{process, thread.inner_tid}] = id;
    }
    if (thread.recorded) by_serial_[{process, thread.recorded->name.serial}] = id;
    subjects_.push_back({process, id, source, thread});
  }
}

const Subject* CaptureBuilder::SubjectOf(ActorId actor) const {
  return Index(actor) < subjects_.size() ? &subjects_[Index(actor)] : nullptr;
}

std::optional<ActorId> CaptureBuilder::LiveThread(ProcessId process, pid_t inner_tid) const {
  const auto found = by_inner_tid_.find(std::pair(process, inner_tid));
  return found != by_inner_tid_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<ActorId> CaptureBuilder::ThreadWithSerial(ProcessId process, uint32_t serial) const {
  const auto found = by_serial_.find(std::pair(process, serial));
  return found != by_serial_.end() ? std::optional(found->second) : std::nullopt;
}

ActorId CaptureBuilder::RecordedThread(ProcessId process, const ledger::ThreadName& name) {
  if (const std::optional<ActorId> known = ThreadWithSerial(process, name.serial)) return *known;
  const ActorId id = AddGoneThread(process, name.tid, Activity::kExited);
  (*this)[id].name = TextOf(name.name);
  return by_serial_[{process, name.serial}] = id;
}

ActorId CaptureBuilder::AddGoneThread(ProcessId process, pid_t tid, Activity activity) {
  return snapshot().actors.Add({.process = process, .tid = tid, .activity = activity});
}

ActorId CaptureBuilder::ProcessActor(Machine& machine, pid_t pid) {
  if (const auto known = process_actors_.find(pid); known != process_actors_.end()) {
    return known->second;
  }
  Actor actor{.kind = ActorKind::kProcess, .tid = pid};
  const auto own =
      std::ranges::find(target_ids_, pid, [&](ProcessId id) { return target(id).pid; });
  if (own == target_ids_.end()) {
    actor.process = snapshot().processes.Add({.pid = pid, .name = machine.NameOf(pid)});
    capture_.targets.emplace_back();
  } else {
    actor.process = *own;
    const ResourceId threads = ResourceAt(*own, ResourceKind::kAnyThread, Address{}).id;
    (*this)[threads].need = Need::kAny;
    for (const Subject& subject : subjects_) {
      if (subject.process == *own && subject.thread.state != RunState::kExited) {
        (*this)[threads].holds.push_back({subject.actor, HoldMode::kServes});
      }
    }
    actor.waits = {{threads}};
    actor.is_settled = true;
  }
  return process_actors_[pid] = snapshot().actors.Add(std::move(actor));
}

Place CaptureBuilder::PlaceOf(ProcessId process, Address address, bool is_process_shared) const {
  const Mapping* mapping = is_process_shared ? target(process).view().MappingAt(address) : nullptr;
  if (mapping == nullptr || !mapping->is_shared || mapping->inode == 0) {
    return {UINT64_MAX, Index(process), Raw(address)};
  }
  return {mapping->device, mapping->inode, mapping->offset + Raw(address) - Raw(mapping->start)};
}

CaptureBuilder::Found CaptureBuilder::ResourceAt(ProcessId process, ResourceKind kind,
                                                 Address address, const Place& place,
                                                 uint32_t generation) {
  const auto [entry, is_new] = resources_.try_emplace(std::tuple(kind, place, generation));
  if (is_new) {
    entry->second =
        snapshot().resources.Add({.kind = kind, .process = process, .address = address});
  }
  return {entry->second, is_new};
}

ResourceId CaptureBuilder::GlobalResource(ProcessId process, ResourceKind kind, Address address,
                                          std::string_view scope) {
  const Place place{UINT64_MAX - 1, std::hash<std::string_view>()(scope), Raw(address)};
  return ResourceAt(process, kind, address, place).id;
}

ResourceId CaptureBuilder::ExitOf(ActorId thread) {
  const auto [id, is_new] =
      ResourceAt((*this)[thread].process, ResourceKind::kThreadExit, Address{Index(thread)});
  if (is_new) {
    (*this)[id].address = Address{static_cast<uint64_t>((*this)[thread].tid)};
    // The exit of a thread that has exited needs nothing.
    (*this)[id].need = IsGone((*this)[thread]) ? Need::kUnknown : Need::kAll;
    (*this)[id].holds = {{thread, HoldMode::kServes}};
  }
  return id;
}

void CaptureBuilder::NoteBlindSpot(BlindSpotKind kind, ProcessId process) {
  BlindSpot spot{.kind = kind, .name = target(process).name, .pid = target(process).pid};
  std::vector<BlindSpot>& spots = snapshot().blind_spots;
  if (std::ranges::find(spots, spot) == spots.end()) spots.push_back(std::move(spot));
}

StackId CaptureBuilder::AddStack(StackSource source) {
  capture_.stack_sources.push_back(std::move(source));
  return snapshot().stacks.Add({});
}

std::optional<StackId> CaptureBuilder::SavedStack(ProcessId process, uint32_t site_id,
                                                  bool stands_for_many) {
  if (stands_for_many) site_id |= ledger::kRepeatedSite;
  const StackSource::SavedSite site = SavedSiteFrom(site_id);
  if (site.id == 0) return std::nullopt;
  const auto [entry, is_new] = saved_stacks_.try_emplace(std::pair(process, site_id));
  if (is_new) entry->second = AddStack({process, site});
  return entry->second;
}

}  // namespace waitgraph
