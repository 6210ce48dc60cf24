#include "libwaitgraph/capture/ledger_history.h"

#include <algorithm>

namespace waitgraph {
namespace {

std::optional<EventKind> EventKindOf(ledger::IncidentType type) {
  using ledger::IncidentType;
  switch (type) {
    // clang-format off
    case IncidentType::kSelfJoin: return EventKind::kSelfJoin;
    case IncidentType::kSyncCall: return EventKind::kSyncCall;
    case IncidentType::kJoinUnderLock: return EventKind::kJoinUnderLock;
    case IncidentType::kUnexpectedLocks: return EventKind::kUnexpectedLocks;
    case IncidentType::kWrongExecutor: return EventKind::kWrongExecutor;
    case IncidentType::kMisuse: return EventKind::kMisuse;
    case IncidentType::kSelfDispatch: return EventKind::kSelfDispatch;
      // clang-format on
  }
  return std::nullopt;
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
                .count = std::max<uint64_t>(incident.count, 1),
                .actor = builder_.RecordedThread(process_, incident.thread),
                .stack = builder_.SavedStack(process_, incident.site, incident.count > 1)};
    if (incident.other.serial != 0) event.other = builder_.RecordedThread(process_, incident.other);
    event.origin = ResourceOf(incident.origin, event.actor);
    event.target = ResourceOf(incident.target, event.other);
    if (*kind == EventKind::kJoinUnderLock && event.other)
      event.target = builder_.ExitOf(*event.other);
    if (*kind == EventKind::kMisuse) event.text = TextOf(incident.target.name.text);
    for (const ledger::Party& held : recorded.held) {
      const std::optional<ResourceId> lock =
          IsReliable(held.object) ? ResourceOf(held, {}) : std::nullopt;
      if (!lock) continue;
      event.held.push_back({*lock, (held.object.mode & ledger::kShared) != 0,
                            builder_.SavedStack(process_, held.site, false),
                            builder_.SavedStack(process_, held.other_site, false)});
    }
    builder_.snapshot().events.push_back(std::move(event));
  }

 private:
  bool IsReliable(const ledger::Object& lock) const {
    return trusts_owners_ && std::ranges::none_of(handed_over_, [&](const ledger::Object& known) {
             return known.address == lock.address && known.generation == lock.generation;
           });
  }

  // The name is the one from the time: the address may belong to something else by now.
  std::optional<ResourceId> ResourceOf(const ledger::Party& party, std::optional<ActorId> server) {
    const std::optional<ResourceKind> kind = KindFromLedger(party.object.kind);
    if (!kind) return std::nullopt;
    const ResourceId id = *kind == ResourceKind::kExecutor
                              ? executors_.Find(party.object)
                              : builder_
                                    .ResourceAt(process_, *kind, Address{party.object.address},
                                                party.object.generation)
                                    .id;
    Resource& resource = builder_[id];
    if (std::string name = TextOf(party.name.text); !name.empty()) resource.name = std::move(name);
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
};

}  // namespace

void AddRecordedHistory(CaptureBuilder& builder, ExecutorTable& executors, ProcessId process) {
  IncidentDecoder decoder(builder, executors, process);
  for (const LedgerIncident& incident : builder.target(process).ledger->Incidents()) {
    decoder.Decode(incident);
  }
}

}  // namespace waitgraph
