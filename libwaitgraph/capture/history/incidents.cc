#include "libwaitgraph/capture/history/incidents.h"

#include <algorithm>

#include "libwaitgraph/capture/history/timelines.h"

namespace waitgraph {
namespace {

std::optional<Address> Unless0(uint64_t hash) {
  return hash != 0 ? std::optional(Address{hash}) : std::nullopt;
}

class IncidentDecoder {
 public:
  IncidentDecoder(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process)
      : builder_(builder),
        executors_(executors),
        process_(process),
        handed_over_(builder.target(process).ledger->HandedOverLocks()),
        untrusted_kinds_(builder.target(process).ledger->UntrustedKinds()) {}

  void Decode(const LedgerIncident& recorded) {
    const ledger::Incident& incident = recorded.incident;
    if (RowOf(incident.type) == nullptr) {
      return builder_.NoteBlindSpot(BlindSpotKind::kUnknownRecords, process_);
    }
    if (IsLockMisuse(incident.type)) return DecodeMisuse(recorded);
    const bool is_inferred = incident.target.object.kind == ledger::Kind::kQueue;
    const bool is_inferred_call = is_inferred && incident.type == IncidentKind::kSyncCall;
    if (is_inferred_call && !executors_.call_code().MayBeCall(recorded)) return;
    Incident decoded{.kind = incident.type,
                     .confidence = is_inferred ? Confidence::kInferred : Confidence::kProven,
                     .count = incident.count,
                     .actor = builder_.RecordedThread(process_, incident.thread),
                     .stack = builder_.SavedStack(process_, incident.site, incident.count > 1)};
    if (incident.other.serial != 0)
      decoded.other = builder_.RecordedThread(process_, incident.other);
    decoded.origin = ResourceOf(incident.origin, decoded.actor);
    decoded.target = ResourceOf(incident.target, decoded.other);
    if (incident.type == IncidentKind::kJoinUnderLock && decoded.other)
      decoded.target = builder_.ExitOf(*decoded.other);
    decoded.is_shared = (incident.target.object.mode & ledger::kShared) != 0;
    decoded.text = TextOf(incident.text.text);
    if (incident.limit_ms != 0) decoded.overrun = {incident.actual_ms, incident.limit_ms};
    for (const ledger::Trace& trace : recorded.traces) {
      decoded.traces.push_back(
          {Unless0(trace.served), Unless0(trace.called), Unless0(trace.pair), trace.ms});
    }
    AddSubjects(decoded, recorded.copies, incident.subject_count);
    for (const ledger::NamedObject& held : recorded.held) {
      const std::optional<ResourceId> lock =
          IsReliable(held.object) ? ResourceOf(held, {}) : std::nullopt;
      if (!lock) continue;
      decoded.held.push_back({*lock, (held.object.mode & ledger::kShared) != 0,
                              builder_.SavedStack(process_, held.site),
                              builder_.SavedStack(process_, held.other_site)});
    }
    builder_.snapshot().incidents.push_back(std::move(decoded));
  }

  // The resource of a wait that some thread is in for `lock`, if it is one.
  std::optional<ResourceId> AsAwaited(const ledger::Object& lock) const {
    const auto is_it = [&](const ledger::Object& wanted) {
      return wanted.address == lock.address && (wanted.generation == lock.generation ||
                                                wanted.generation == 0 || lock.generation == 0);
    };
    for (const Subject& waiter : builder_.subjects()) {
      if (waiter.process != process_ || !waiter.thread.recorded) continue;
      for (const Wait& wait : builder_[waiter.actor].waits) {
        if (Raw(builder_[wait.resource].address) != lock.address) continue;
        for (const ledger::Wait& each : waiter.thread.recorded->waits) {
          if (is_it(each.object) || is_it(each.mutex)) return wait.resource;
        }
      }
    }
    return std::nullopt;
  }

  // Nothing happens when a step's executor stops, so the shim has no incident for it.
  void FindStrandedSteps() {
    const Ledger& ledger = *builder_.target(process_).ledger;
    if (ledger.QueuedStepCount() == 0) return;
    const std::vector<ledger::Tracked> records = ledger.TrackedRecords();
    size_t count = 0;
    for (const ledger::Tracked& step : records) {
      if (step.self.kind != ledger::Kind::kStep || step.pending == 0) continue;
      const ledger::Label* label = executors_.LabelAt(Address{step.queued_on.address});
      if (label == nullptr || !HasStopped(*label, step.queued_on.generation)) continue;
      const ledger::Moment& post = step.moments[ledger::kLastQueued];
      Incident decoded{.kind = IncidentKind::kPostToStopped,
                       .actor = builder_.RecordedThread(process_, post.thread),
                       .stack = builder_.SavedStack(process_, post.site),
                       .target = executors_.Find(step.queued_on)};
      if (label->has_been_served != 0) {
        decoded.other = builder_.RecordedThread(process_, label->last_server);
      }
      std::vector<ledger::Tracked> family{step};
      std::ranges::copy_if(records, std::back_inserter(family), [&](const ledger::Tracked& each) {
        return &each != &step &&
               (IsSameObject(each.self, step.owner) || IsSameObject(each.owner, step.owner));
      });
      AddSubjects(decoded, family, 1);
      builder_.snapshot().incidents.push_back(std::move(decoded));
      if (++count == kMaxStrandedSteps) return;
    }
  }

 private:
  static constexpr size_t kMaxStrandedSteps = 256;

  void DecodeMisuse(const LedgerIncident& recorded) {
    const ledger::Incident& incident = recorded.incident;
    const ledger::Object& lock = incident.target.object;
    IncidentKind kind = incident.type;
    // A late destructor, or another thread, may have released what a thread ended with.
    if (kind == IncidentKind::kEndedHolding && !IsStillHeld(incident.thread, lock)) return;
    // A thread that never let go, as one that aborts does not, has not recovered from the error.
    // One that came back for another has.
    if (kind == IncidentKind::kCheckedRelock && incident.count == 1 &&
        IsStillHeld(incident.thread, lock)) {
      kind = IncidentKind::kRelock;
    }
    Incident decoded{.kind = kind,
                     .count = incident.count,
                     .actor = builder_.RecordedThread(process_, incident.thread),
                     .stack = builder_.SavedStack(process_, incident.site, incident.count > 1),
                     .target = AsAwaited(lock)};
    if (!decoded.target) decoded.target = ResourceOf(incident.target, {});
    if (!decoded.target) return builder_.NoteBlindSpot(BlindSpotKind::kUnknownRecords, process_);
    if (incident.other.serial != 0)
      decoded.other = builder_.RecordedThread(process_, incident.other);
    for (const ledger::NamedObject& held : recorded.held) {
      const std::optional<ResourceId> id =
          held.object.address == lock.address ? decoded.target : ResourceOf(held, {});
      if (!id) continue;
      decoded.held.push_back({*id, (held.object.mode & ledger::kShared) != 0,
                              builder_.SavedStack(process_, held.site),
                              builder_.SavedStack(process_, held.other_site)});
    }
    builder_.snapshot().incidents.push_back(std::move(decoded));
  }

  bool IsStillHeld(const ledger::ThreadName& holder, const ledger::Object& lock) {
    if (!threads_) threads_ = builder_.target(process_).ledger->Threads();
    const auto thread = std::ranges::find(
        *threads_, holder.serial, [](const LedgerThread& each) { return each.name.serial; });
    return thread != threads_->end() && IsReliable(lock) &&
           std::ranges::any_of(thread->holds, [&](const ledger::Hold& hold) {
             return IsSameObject(hold.lock, lock);
           });
  }

  void AddSubjects(Incident& decoded, std::span<const ledger::Tracked> records, size_t count) {
    for (const ledger::Tracked& subject : records.first(std::min(count, records.size()))) {
      const bool is_step = subject.self.kind == ledger::Kind::kStep;
      const ResourceKind kind = is_step ? ResourceKind::kStep : ResourceKind::kObject;
      decoded.subjects.push_back(TrackedResource(builder_, process_, kind, subject).id);
    }
    decoded.objects = AddTimelines(builder_, process_, records);
  }

  bool IsReliable(const ledger::Object& lock) const {
    return (untrusted_kinds_ & ledger::BitOfKind(lock.kind)) == 0 &&
           std::ranges::none_of(handed_over_, [&](const ledger::Object& known) {
             return known.address == lock.address && known.generation == lock.generation;
           });
  }

  // The name is the one from the time: the address may belong to something else by now.
  std::optional<ResourceId> ResourceOf(const ledger::NamedObject& named,
                                       std::optional<ActorId> server) {
    const std::optional<ResourceKind> kind = KindFromLedger(named.object.kind);
    if (!kind) return std::nullopt;
    // These are known by their names, and named locks have their class's address.
    const bool is_named = IsClaimed(named.object.kind) && *kind != ResourceKind::kAsyncLock;
    const uint32_t generation =
        is_named ? static_cast<uint32_t>(std::hash<std::string>()(TextOf(named.name.text)))
                 : named.object.generation;
    const ResourceId id =
        *kind == ResourceKind::kExecutor
            ? executors_.Find(named.object)
            : builder_.ResourceAt(process_, *kind, Address{named.object.address}, generation).id;
    Resource& resource = builder_[id];
    if (std::string name = TextOf(named.name.text); !name.empty()) resource.name = std::move(name);
    resource.detail = TextOf(named.lock_class.text);
    if (named.layer != ledger::kNoLayer) resource.layer = named.layer;
    if (resource.name.empty() && *kind == ResourceKind::kExecutor && server) {
      resource.name = builder_[*server].name;
    }
    return id;
  }

  CaptureBuilder& builder_;
  ExecutorTable& executors_;
  ProcessId process_;
  std::vector<ledger::Object> handed_over_;
  uint64_t untrusted_kinds_;
  std::optional<std::vector<LedgerThread>> threads_;  // Read when first needed.
};

}  // namespace

void AddIncidents(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process) {
  IncidentDecoder decoder(builder, executors, process);
  for (const LedgerIncident& incident : builder.target(process).ledger->Incidents()) {
    decoder.Decode(incident);
  }
  decoder.FindStrandedSteps();
}

void AddMisusesOfAwaitedLocks(CaptureBuilder& builder, ExecutorTable& executors,
                              ProcessId process) {
  IncidentDecoder decoder(builder, executors, process);
  for (const LedgerIncident& each : builder.target(process).ledger->Incidents()) {
    if (IsLockMisuse(each.incident.type) && decoder.AsAwaited(each.incident.target.object))
      decoder.Decode(each);
  }
}

}  // namespace waitgraph
