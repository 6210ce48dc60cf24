#include "libwaitgraph/capture/waits/claims.h"

#include <algorithm>
#include <map>

namespace waitgraph {

using ledger::Claim;
using ledger::Kind;
using ledger::Role;

class ClaimTable::Decoder {
 public:
  Decoder(ClaimTable& table, ProcessId process, ExecutorTable& executors)
      : table_(table),
        builder_(table.builder_),
        executors_(executors),
        process_(process),
        ledger_(*builder_.target(process).ledger),
        is_live_(builder_.target(process).is_live()),
        now_us_(is_live_ ? Microseconds(builder_.target(process).view().machine()->Now()) : 0),
        claims_(ledger_.Claims()) {
    for (const LedgerClaim& each : claims_) {
      const Claim& claim = each.claim;
      // A core has no clock, but was made after its newest claim.
      if (!is_live_) now_us_ = std::max(now_us_, claim.since_us);
      if (claim.subject.kind == Kind::kRemoteCall && claim.role == Role::kWaits) {
        latest_call_[claim.subject.address] = claim.token;
      }
    }
  }

  void Decode() {
    std::map<ActorId, std::vector<const LedgerClaim*>> waits;
    for (const LedgerClaim& each : claims_) {
      const Claim& claim = each.claim;
      const std::optional<ActorId> actor = claim.task.kind == Kind::kTask
                                               ? ActorOf(claim.task)
                                               : builder_.ThreadWithSerial(process_, claim.thread);
      if (!actor || IsGone(builder_[*actor]) || !IsClaimed(claim.subject.kind)) continue;
      if (claim.role != Role::kWaits) {
        AddHold(*actor, claim);
      } else if (IsInnermost(*actor, claim)) {
        waits[*actor].push_back(&each);
      }
    }
    for (auto& [actor, own] : waits) AddWaits(actor, std::move(own));
    for (const auto& [actor, task] : suspended_) AddResumption(actor, task);
  }

 private:
  bool IsOld(uint64_t since_us) const { return !is_live_ || since_us + kSettledClaimUs <= now_us_; }

  std::optional<uint64_t> TimeLeft(const Claim& claim) const {
    if (claim.expiry_us == 0) return std::nullopt;
    return (claim.expiry_us - std::min(claim.expiry_us, now_us_)) / 1000;
  }

  void Date(ActorId actor, uint64_t since_us, uint64_t token) {
    builder_[actor].wait_token = token;
    builder_[actor].is_settled = IsOld(since_us);
    if (is_live_) builder_[actor].waited_ms = (now_us_ - std::min(now_us_, since_us)) / 1000;
  }

  void Witness(ActorId actor, Address address, uint64_t token) {
    table_.witnesses_.push_back({actor, &ledger_.memory(), address, token});
  }

  void WitnessTask(ActorId actor, const ledger::Task& task) {
    Witness(actor, Address{task.self.address} + offsetof(ledger::Task, token), task.token);
  }

  const std::optional<ledger::Task>& TaskAt(const ledger::Object& reference) {
    const auto [entry, is_new] =
        tasks_.try_emplace(std::pair(reference.address, reference.generation));
    if (is_new) entry->second.record = ledger_.ReadTask(reference);
    return entry->second.record;
  }

  // The coroutines that await it can be read only while it is suspended.
  std::optional<StackId> StackOfTask(const ledger::Task& task, uint32_t site_id) {
    StackSource::SavedSite site = SavedSiteFrom(site_id);
    if (site.id == 0 || task.thread != 0) return builder_.SavedStack(process_, site_id);
    site.task = ledger_.memory()
                    .Read<Address>(Address{task.self.address} + sizeof(task) + 8)
                    .value_or(Address{});
    return builder_.AddStack({process_, site});
  }

  // While a task stays on a thread, the thread stands for it. One that only passes through, as to
  // poll a lock, does not block the thread.
  std::optional<ActorId> ActorOf(const ledger::Object& reference) {
    const std::optional<ledger::Task> task = TaskAt(reference);
    if (!task) return std::nullopt;
    std::optional<ActorId>& actor =
        tasks_[std::pair(reference.address, reference.generation)].actor;
    if (actor) return actor;
    if (task->thread != 0 && IsOld(task->since_us)) {
      return actor = builder_.ThreadWithSerial(process_, task->thread);
    }
    const std::optional<StackId> stack = StackOfTask(*task, task->site);
    actor = builder_.snapshot().actors.Add(
        {.kind = ActorKind::kTask,
         .process = process_,
         .tid = static_cast<int32_t>(task->self.generation),
         .name = TextOf(task->name.text),
         .activity = task->thread == 0 ? Activity::kSuspended : Activity::kRunning,
         .stack = stack});
    if (task->thread == 0) suspended_.emplace_back(*actor, *task);
    return actor;
  }

  // A thread that runs a task is not in a wait that it, or an outer task, declared before.
  bool IsInnermost(ActorId actor, const Claim& claim) const {
    const Subject* thread = builder_.SubjectOf(actor);
    if (thread == nullptr) return true;
    return thread->thread.recorded && IsSameObject(thread->thread.recorded->task, claim.task);
  }

  std::optional<ResourceId> EndOfTask(const ledger::Object& task) {
    const std::optional<ActorId> actor = ActorOf(task);
    if (!actor) return std::nullopt;
    const ResourceId id =
        builder_.ResourceAt(process_, ResourceKind::kTask, Address{task.address}, task.generation)
            .id;
    builder_[id].name = TextOf(TaskAt(task)->name.text);
    builder_[id].need = Need::kAll;
    builder_[id].holds = {{*actor, HoldMode::kServes}};
    return id;
  }

  std::optional<ResourceId> ResourceOf(const Claim& claim) {
    const Address address{claim.subject.address};
    const std::string name = TextOf(claim.name.text);
    std::optional<ResourceId> id;
    switch (claim.subject.kind) {
      case Kind::kTask:
        return EndOfTask(claim.subject);
      case Kind::kAsyncLock:
        return builder_.ResourceAt(process_, ResourceKind::kAsyncLock, address).id;
      case Kind::kNamedLock:
        id = builder_.GlobalResource(process_, ResourceKind::kNamedLock, address);
        builder_[*id].name = name;
        break;
      case Kind::kRemoteCall:
        id = builder_.GlobalResource(process_, ResourceKind::kRemoteCall, address);
        builder_[*id].detail = name;
        if (claim.role == Role::kWaits) builder_[*id].name = TextOf(claim.detail.text);
        break;
      case Kind::kSessionReply:
        id = builder_.GlobalResource(
            process_,
            claim.role == Role::kWaits ? ResourceKind::kSessionReply : ResourceKind::kSessionClient,
            address, name);
        builder_[*id].name = name;
        break;
      default:
        break;
    }
    return id;
  }

  std::optional<StackId> StackOf(ActorId actor, const Claim& claim) {
    const Subject* subject = builder_.SubjectOf(actor);
    const bool is_thread = subject != nullptr && subject->thread.recorded;
    return builder_.SavedStack(
        process_, is_thread ? SiteFor(subject->thread.recorded->name.serial, claim) : claim.site);
  }

  void AddHold(ActorId actor, const Claim& claim) {
    const bool is_request = claim.subject.kind == Kind::kRemoteCall;
    // A service that passes its request's id on is upstream of that call, not its callee.
    const auto call = is_request ? latest_call_.find(claim.subject.address) : latest_call_.end();
    if (call != latest_call_.end() && call->second > claim.token) return;
    Hold hold{.actor = actor, .mode = HoldMode::kServes};
    if (claim.subject.kind == Kind::kSessionReply) {
      hold.confidence =
          Confidence::kInferred;  // Another thread may be about to use the connection.
    } else if (!is_request) {
      hold.mode =
          (claim.subject.mode & ledger::kShared) != 0 ? HoldMode::kShared : HoldMode::kExclusive;
      hold.lease_left_ms = TimeLeft(claim);
    }
    const std::optional<ResourceId> id =
        hold.lease_left_ms != 0U ? ResourceOf(claim) : std::nullopt;
    if (!id) return;
    hold.stack = StackOf(actor, claim);
    builder_[*id].need = is_request ? Need::kAny : Need::kAll;
    builder_[*id].holds.push_back(hold);
  }

  // How patient the thread's own wait is, inside a claim that says nothing of that.
  Patience PatienceOfThread(ActorId thread) const {
    const Actor& actor = builder_[thread];
    if (!actor.waits.empty()) return actor.waits.front().patience;
    return actor.activity == Activity::kInput ? Patience::kForever : Patience::kRetried;
  }

  void AddWaits(ActorId id, std::vector<const LedgerClaim*> claims) {
    const Claim& oldest = claims.front()->claim;
    const bool is_thread = builder_[id].kind == ActorKind::kThread;
    const Patience patience = is_thread ? PatienceOfThread(id) : Patience::kForever;
    const bool is_on_real_lock =
        builder_[id].is_settled && std::ranges::any_of(builder_[id].waits, [&](const Wait& wait) {
          return !wait.is_relock && IsLock(builder_[wait.resource].kind);
        });
    if (!is_on_real_lock) {
      builder_[id].waits.clear();
      builder_[id].stack =
          is_thread ? StackOf(id, oldest) : StackOfTask(*TaskAt(oldest.task), oldest.site);
      Date(id, oldest.since_us, oldest.token);
      table_.explained_.insert(id);
    }
    if (is_thread && oldest.task.kind == Kind::kTask) WitnessTask(id, *TaskAt(oldest.task));
    for (const LedgerClaim* each : claims) {
      const Claim& claim = each->claim;
      const bool counts = IsOld(claim.since_us) || !builder_[id].is_settled;
      const std::optional<ResourceId> resource = counts ? ResourceOf(claim) : std::nullopt;
      if (!resource) continue;
      Wait wait{.resource = *resource,
                .is_shared = (claim.subject.mode & ledger::kShared) != 0,
                .time_left_ms = TimeLeft(claim)};
      if (claim.subject.kind == Kind::kTask) wait.patience = patience;
      if ((claim.subject.mode & ledger::kGivesUp) != 0) wait.patience = Patience::kTimed;
      builder_[id].waits.push_back(wait);
      if (is_thread) awaited_by_threads_.insert(claim.subject.address);
      Witness(id, each->record + offsetof(Claim, token), claim.token);
    }
  }

  void AddResumption(ActorId actor, const ledger::Task& task) {
    if (!table_.Explains(actor)) {
      Date(actor, task.since_us, task.token);
      WitnessTask(actor, task);
    }
    const ledger::Label* label = executors_.LabelAt(Address{task.executor.address});
    if (label == nullptr || task.executor.kind != Kind::kExecutor) return;
    // Stopping a loop with its tasks suspended is routine, unless a thread still waits for one.
    if (!HasStopped(*label, task.executor.generation) ||
        awaited_by_threads_.contains(task.self.address)) {
      const ResourceId executor = executors_.Find(task.executor);
      builder_[actor].waits.push_back({executor});
    }
  }

  struct KnownTask {
    std::optional<ledger::Task> record;
    std::optional<ActorId> actor;
  };

  ClaimTable& table_;
  CaptureBuilder& builder_;
  ExecutorTable& executors_;
  ProcessId process_;
  const Ledger& ledger_;
  bool is_live_;
  uint64_t now_us_;
  std::vector<LedgerClaim> claims_;
  absl::flat_hash_map<uint64_t, uint64_t> latest_call_;  // Its token, by request.
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, KnownTask> tasks_;
  std::vector<std::pair<ActorId, ledger::Task>> suspended_;
  absl::flat_hash_set<uint64_t> awaited_by_threads_;
};

void ClaimTable::Add(ProcessId process, ExecutorTable& executors) {
  Decoder(*this, process, executors).Decode();
}

void ClaimTable::Recheck() {
  for (const Witness& witness : witnesses_) {
    if (witness.memory->Read<uint64_t>(witness.address) != witness.token) {
      builder_[witness.actor].is_settled = false;
    }
  }
}

}  // namespace waitgraph
