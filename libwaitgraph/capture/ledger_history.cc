#include "libwaitgraph/capture/ledger_history.h"

#include <algorithm>

#include "libwaitgraph/capture/timelines.h"

namespace waitgraph {
namespace {

std::optional<EventKind> EventKindOf(ledger::IncidentType type) {
  // The two lists are in the same order, and the ledger's starts at 1.
  constexpr auto kLast = static_cast<uint32_t>(EventKind::kPastDeadline);
  static_assert(kLast + 1 == static_cast<uint32_t>(ledger::IncidentType::kPastDeadline));
  const uint32_t position = static_cast<uint32_t>(type) - 1;
  return position <= kLast ? std::optional(static_cast<EventKind>(position)) : std::nullopt;
}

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
        trusts_owners_(builder.target(process).ledger->CanTrustOwners()) {}

  void Decode(const LedgerIncident& recorded) {
    const ledger::Incident& incident = recorded.incident;
    const std::optional<EventKind> kind = EventKindOf(incident.type);
    if (!kind) return;
    const bool is_inferred = incident.target.object.kind == ledger::Kind::kQueue;
    Event event{.kind = *kind,
                .confidence = is_inferred ? Confidence::kInferred : Confidence::kProven,
                .count = incident.count,
                .actor = builder_.RecordedThread(process_, incident.thread),
                .stack = builder_.SavedStack(process_, incident.site, incident.count > 1)};
    if (incident.other.serial != 0) event.other = builder_.RecordedThread(process_, incident.other);
    event.origin = ResourceOf(incident.origin, event.actor);
    event.target = ResourceOf(incident.target, event.other);
    if (*kind == EventKind::kJoinUnderLock && event.other)
      event.target = builder_.ExitOf(*event.other);
    event.is_shared = (incident.target.object.mode & ledger::kShared) != 0;
    event.text = TextOf(incident.text.text);
    if (incident.limit_ms != 0) event.overrun = {incident.actual_ms, incident.limit_ms};
    for (const ledger::Trace& trace : recorded.traces) {
      event.traces.push_back(
          {Unless0(trace.served), Unless0(trace.called), Unless0(trace.pair), trace.ms});
    }
    AddSubjects(event, recorded.copies, incident.subject_count);
    for (const ledger::Party& held : recorded.held) {
      const std::optional<ResourceId> lock =
          IsReliable(held.object) ? ResourceOf(held, {}) : std::nullopt;
      if (!lock) continue;
      event.held.push_back({*lock, (held.object.mode & ledger::kShared) != 0,
                            builder_.SavedStack(process_, held.site),
                            builder_.SavedStack(process_, held.other_site)});
    }
    builder_.snapshot().events.push_back(std::move(event));
  }

  // Nothing happens when a step's executor stops, so the shim has no incident for it.
  void FindStrandedSteps() {
    const Ledger& ledger = *builder_.target(process_).ledger;
    if (ledger.QueuedStepCount() == 0) return;
    const std::vector<ledger::Tracked> records = ledger.TrackedRecords();
    for (const ledger::Tracked& step : records) {
      if (step.self.kind != ledger::Kind::kTeardownStep || step.pending == 0) continue;
      const ledger::Label* label = executors_.LabelAt(Address{step.queued_on.address});
      if (label == nullptr || !HasStopped(*label, step.queued_on.generation)) continue;
      const ledger::Moment& post = step.moments[ledger::kLastQueued];
      Event event{.kind = EventKind::kPostToStopped,
                  .actor = builder_.RecordedThread(process_, post.thread),
                  .stack = builder_.SavedStack(process_, post.site),
                  .target = executors_.Find(step.queued_on)};
      if (label->has_been_served != 0) {
        event.other = builder_.RecordedThread(process_, label->last_server);
      }
      std::vector<ledger::Tracked> family{step};
      std::ranges::copy_if(records, std::back_inserter(family), [&](const ledger::Tracked& each) {
        return &each != &step &&
               (IsSameObject(each.self, step.owner) || IsSameObject(each.owner, step.owner));
      });
      AddSubjects(event, family, 1);
      builder_.snapshot().events.push_back(std::move(event));
      if (++stranded_count_ == kMaxStrandedSteps) return;
    }
  }

 private:
  static constexpr size_t kMaxStrandedSteps = 256;

  void AddSubjects(Event& event, std::span<const ledger::Tracked> records, size_t count) {
    for (const ledger::Tracked& subject : records.first(std::min(count, records.size()))) {
      const bool is_step = subject.self.kind == ledger::Kind::kTeardownStep;
      const ResourceKind kind = is_step ? ResourceKind::kStep : ResourceKind::kObject;
      event.subjects.push_back(TrackedResource(builder_, process_, kind, subject).id);
    }
    event.objects = AddTimelines(builder_, process_, records);
  }

  bool IsReliable(const ledger::Object& lock) const {
    return trusts_owners_ && std::ranges::none_of(handed_over_, [&](const ledger::Object& known) {
             return known.address == lock.address && known.generation == lock.generation;
           });
  }

  // The name is the one from the time: the address may belong to something else by now.
  std::optional<ResourceId> ResourceOf(const ledger::Party& party, std::optional<ActorId> server) {
    const std::optional<ResourceKind> kind = KindFromLedger(party.object.kind);
    if (!kind) return std::nullopt;
    // These are known by their names, and named locks have their class's address.
    const bool is_named =
        party.object.kind >= ledger::Kind::kTask && *kind != ResourceKind::kAsyncLock;
    const uint32_t generation =
        is_named ? static_cast<uint32_t>(std::hash<std::string>()(TextOf(party.name.text)))
                 : party.object.generation;
    const ResourceId id =
        *kind == ResourceKind::kExecutor
            ? executors_.Find(party.object)
            : builder_.ResourceAt(process_, *kind, Address{party.object.address}, generation).id;
    Resource& resource = builder_[id];
    if (std::string name = TextOf(party.name.text); !name.empty()) resource.name = std::move(name);
    resource.detail = TextOf(party.lock_class.text);
    if (party.layer != ledger::kNoLayer) resource.layer = party.layer;
    if (resource.name.empty() && *kind == ResourceKind::kExecutor && server) {
      resource.name = builder_[*server].name;
    }
    return id;
  }

  CaptureBuilder& builder_;
  ExecutorTable& executors_;
  ProcessId process_;
  std::vector<ledger::Object> handed_over_;
  bool trusts_owners_;
  size_t stranded_count_ = 0;
};

}  // namespace

void AddRecordedHistory(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process) {
  IncidentDecoder decoder(builder, executors, process);
  for (const LedgerIncident& incident : builder.target(process).ledger->Incidents()) {
    decoder.Decode(incident);
  }
  decoder.FindStrandedSteps();
}

}  // namespace waitgraph
