#include "libwaitgraph/capture/waits/locks.h"

#include <algorithm>

#include "libwaitgraph/capture/waits/unseen_ends.h"

namespace waitgraph {
namespace {

bool IsProcessShared(const ledger::Object& lock) {
  return (lock.mode & ledger::kProcessShared) != 0;
}

// A waiter may have read the stamp before the first holder wrote it. Only stamps can be compared:
// counted generations also change with other locks' lifetimes.
bool MayBeSameLock(const ledger::Object& held, const ledger::Object& wanted) {
  const bool is_stamped = !IsProcessShared(wanted) && (wanted.kind == ledger::Kind::kMutex ||
                                                       wanted.kind == ledger::Kind::kRwlock);
  return held.kind == wanted.kind &&
         (!is_stamped || wanted.generation == 0 || held.generation == wanted.generation);
}

}  // namespace

LockTable::LockTable(CaptureBuilder& builder, bool searches_machine)
    : builder_(builder), searches_machine_(searches_machine) {
  for (const ProcessId process : builder.target_ids()) {
    const std::optional<Ledger>& ledger = builder.target(process).ledger;
    handed_over_.push_back(ledger ? ledger->HandedOverLocks() : std::vector<ledger::Object>());
    untrusted_kinds_.push_back(ledger ? ledger->UntrustedKinds() : 0);
  }
  for (const Subject& subject : builder.subjects()) {
    if (!subject.thread.recorded) continue;
    for (const ledger::Hold& hold : subject.thread.recorded->holds) {
      if (IsHandedOver(subject.process, hold.lock)) continue;
      const Place place =
          builder.PlaceOf(subject.process, Address{hold.lock.address}, IsProcessShared(hold.lock));
      std::vector<Recorded>& holders = holds_[place];
      if (holders.empty()) places_.push_back(place);
      // Of a recursive lock, the outermost acquisition is the one to show.
      const bool is_repeat = !holders.empty() && holders.back().holder == &subject &&
                             holders.back().hold->lock.generation == hold.lock.generation;
      if (!is_repeat) holders.push_back({&subject, &hold});
    }
  }
}

bool LockTable::IsHandedOver(ProcessId process, const ledger::Object& lock) const {
  return (untrusted_kinds_[Index(process)] & ledger::BitOfKind(lock.kind)) != 0 ||
         std::ranges::any_of(handed_over_[Index(process)], [&](const ledger::Object& known) {
           return known.address == lock.address && MayBeSameLock(known, lock);
         });
}

Hold LockTable::HoldFrom(const Recorded& recorded) {
  const bool is_shared = (recorded.hold->lock.mode & ledger::kShared) != 0;
  const auto holder =
      static_cast<size_t>(&recorded.holder->thread - recorded.holder->target.threads.data());
  return {.actor = recorded.holder->actor,
          .mode = is_shared ? HoldMode::kShared : HoldMode::kExclusive,
          .stack = builder_.AddStack(
              {recorded.holder->process, StackSource::Held{recorded.hold->site, holder}})};
}

std::vector<LockTable::Recorded> LockTable::RecordedHolders(const Place& place,
                                                            const ledger::Object& lock) const {
  const auto found = holds_.find(place);
  std::vector<Recorded> holders = found != holds_.end() ? found->second : std::vector<Recorded>();
  std::erase_if(holders,
                [&](const Recorded& each) { return !MayBeSameLock(each.hold->lock, lock); });
  // The copy at fork is not atomic, and a lock may have been set up afresh. So where a live
  // thread has got in, one that is gone proves nothing.
  const auto is_gone = [](const Recorded& each) {
    return each.holder->thread.state == RunState::kExited;
  };
  if (!std::ranges::all_of(holders, is_gone)) std::erase_if(holders, is_gone);
  return holders;
}

// The one hold that agrees with the lock's own field, if any does.
std::vector<Hold> LockTable::HoldsOfOwner(const Subject& waiter, const ledger::Object& lock,
                                          const std::vector<Recorded>& holders, pid_t owner) {
  const auto is_owner = [&](const Recorded& each) {
    return each.holder->thread.inner_tid == owner;
  };
  // After a fork, the field still names the parent's thread for what the child inherited.
  const auto is_heir = [&](const Recorded& each) {
    const Subject& holder = *each.holder;
    return owner != 0 && !IsProcessShared(lock) && holder.thread.state != RunState::kExited &&
           holder.thread.inner_tid == holder.target.inner_pid &&
           !builder_.LiveThread(holder.process, owner);
  };
  auto match = std::ranges::find_if(holders, is_owner);
  if (match == holders.end()) match = std::ranges::find_if(holders, is_heir);
  if (match != holders.end()) return {HoldFrom(*match)};
  if (const auto actor = FindOwner(waiter, owner, IsProcessShared(lock)))
    return {UnrecordedHold(waiter, Address{lock.address}, *actor, owner)};
  return {};
}

// For an owner that only the lock's own field names. In shared memory, that id may be from any PID
// namespace.
Hold LockTable::UnrecordedHold(const Subject& waiter, Address lock, ActorId owner,
                               pid_t inner_tid) {
  const Mapping* memory = searches_machine_ ? waiter.target.view().MappingAt(lock) : nullptr;
  if (memory == nullptr || !memory->is_shared) return {owner};
  if (IsGone(builder_[owner])) {
    if (const Recorded* departed = FindDepartedHolder(lock, inner_tid)) return HoldFrom(*departed);
  }
  const Subject* thread = builder_.SubjectOf(owner);
  const bool is_plausible = thread != nullptr && thread != &waiter && !thread->target.ledger &&
                            AlsoMaps(thread->target.view(), *memory);
  const bool is_in_doubt = !is_plausible && MayBeOwnedOutOfSight(waiter.target, lock, inner_tid);
  return {.actor = owner, .confidence = is_in_doubt ? Confidence::kInferred : Confidence::kProven};
}

// The mappings of a process end with it, so only the offset in a page is left to compare.
const LockTable::Recorded* LockTable::FindDepartedHolder(Address lock, pid_t inner_tid) const {
  for (const Place& place : places_) {
    for (const Recorded& each : holds_.at(place)) {
      if (!each.holder->target.is_live() && each.holder->thread.inner_tid == inner_tid &&
          IsProcessShared(each.hold->lock) &&
          each.hold->lock.address % kPageSize == Raw(lock) % kPageSize) {
        return &each;
      }
    }
  }
  return nullptr;
}

ResourceId LockTable::Awaited(const Subject& waiter, const ledger::Object& lock) {
  const Address address{lock.address};
  const Place place = builder_.PlaceOf(waiter.process, address, IsProcessShared(lock));
  const ResourceKind kind = KindFromLedger(lock.kind).value_or(ResourceKind::kCustomLock);
  const auto [id, is_new] = builder_.ResourceAt(waiter.process, kind, address, place);
  if (!is_new || IsHandedOver(waiter.process, lock)) return id;

  const std::vector<Recorded> holders = RecordedHolders(place, lock);
  const Target& target = waiter.target;
  const OwnerField* field =
      target.memory != nullptr ? target.runtimes->OwnerFieldOf(lock.kind) : nullptr;
  const std::optional<pid_t> owner =
      field != nullptr ? field->read(*target.memory, address) : std::nullopt;
  std::vector<Hold> holds;
  if (owner && field->overrules_ledger) {
    holds = HoldsOfOwner(waiter, lock, holders, *owner);
  } else if (owner && holders.empty()) {
    if (const auto actor = builder_.LiveThread(waiter.process, *owner))
      holds = {UnrecordedHold(waiter, address, *actor, *owner)};
  } else {
    for (const Recorded& holder : holders) holds.push_back(HoldFrom(holder));
  }
  const bool is_contradictory =
      holds.size() > 1 && std::ranges::any_of(holds, [](const Hold& hold) {
        return hold.mode == HoldMode::kExclusive;
      });
  if (is_contradictory) holds.clear();
  builder_[id].need = holds.empty() ? Need::kUnknown : Need::kAll;
  builder_[id].holds = std::move(holds);
  return id;
}

ResourceId LockTable::AwaitedWithOwner(const Subject& waiter, ResourceKind kind, Address address,
                                       pid_t inner_tid, bool is_process_shared) {
  const Place place = builder_.PlaceOf(waiter.process, address, is_process_shared);
  const auto [id, is_new] = builder_.ResourceAt(waiter.process, kind, address, place);
  if (is_new) SetOwner(waiter, id, inner_tid, is_process_shared);
  return id;
}

void LockTable::SetOwner(const Subject& waiter, ResourceId lock, pid_t inner_tid,
                         bool is_process_shared) {
  const std::optional<ActorId> owner = FindOwner(waiter, inner_tid, is_process_shared);
  if (!owner) return;
  const Place place = builder_.PlaceOf(waiter.process, builder_[lock].address, is_process_shared);
  Hold hold = UnrecordedHold(waiter, builder_[lock].address, *owner, inner_tid);
  if (const auto recorded = holds_.find(place); recorded != holds_.end()) {
    for (const Recorded& each : recorded->second) {
      if (each.holder->actor == *owner) hold = HoldFrom(each);
    }
  }
  builder_[lock].need = Need::kAll;
  builder_[lock].holds = {hold};
}

std::optional<ActorId> LockTable::FindOwner(const Subject& waiter, pid_t inner_tid,
                                            bool is_process_shared) {
  if (inner_tid <= 0) return std::nullopt;
  if (const auto own = builder_.LiveThread(waiter.process, inner_tid)) return own;
  if (is_process_shared) return FindOwnerElsewhere(waiter, inner_tid);
  const Target& target = waiter.target;
  if (target.view().MayHaveThread(inner_tid)) return std::nullopt;
  if (!target.forked_without_exec) {
    return builder_.AddGoneThread(waiter.process, inner_tid, Activity::kExited);
  }
  // The thread that forked lives on as the main thread, under another tid, and may be the owner.
  if (waiter.thread.inner_tid != target.inner_pid && !target.ledger) return std::nullopt;
  Machine* machine = target.view().machine();
  const bool is_in_parent =
      machine != nullptr && target.pid == target.inner_pid && machine->ProcessOfThread(inner_tid);
  return builder_.AddGoneThread(waiter.process, inner_tid,
                                is_in_parent ? Activity::kLostInFork : Activity::kExited);
}

std::optional<ActorId> LockTable::FindOwnerElsewhere(const Subject& waiter, pid_t inner_tid) {
  Machine* machine = waiter.target.view().machine();
  if (machine == nullptr) return std::nullopt;
  for (const ProcessId process : builder_.target_ids()) {
    const std::optional<ActorId> thread = builder_.LiveThread(process, inner_tid);
    if (thread && machine->SharePidNamespace(waiter.target.pid, builder_.target(process).pid))
      return thread;
  }
  if (waiter.target.pid != waiter.target.inner_pid) return std::nullopt;
  if (const std::optional<pid_t> pid = machine->ProcessOfThread(inner_tid)) {
    const std::optional<ThreadFacts> thread = machine->ReadThread(*pid, inner_tid);
    if (thread && thread->state != RunState::kExited) return builder_.ProcessActor(*machine, *pid);
  }
  return builder_.AddGoneThread(waiter.process, inner_tid, Activity::kExited);
}

void LockTable::AddUncontended() {
  for (const Place& place : places_) {
    std::optional<ResourceId> own;
    for (const Recorded& each : holds_.at(place)) {
      const std::optional<ResourceKind> kind = KindFromLedger(each.hold->lock.kind);
      if (!kind || each.holder->thread.state == RunState::kExited) continue;
      const auto [id, is_new] =
          builder_.ResourceAt(each.holder->process, *kind, Address{each.hold->lock.address}, place);
      if (is_new) own = id;
      if (own != id) continue;
      builder_[id].need = Need::kAll;
      builder_[id].holds.push_back(HoldFrom(each));
    }
  }
}

}  // namespace waitgraph
