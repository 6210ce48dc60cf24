#include "libwaitgraph/capture/sessions.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace waitgraph {
namespace {

bool IsUnexplainedReply(const Resource& resource) {
  return resource.kind == ResourceKind::kSessionReply && resource.holds.empty();
}

class SessionLinker {
 public:
  SessionLinker(Snapshot& snapshot, const DatabaseSessions& sessions) : snapshot_(snapshot) {
    for (const DatabaseSession& session : sessions) sessions_[session.backend] = &session;
  }

  void Link() {
    for (const ResourceId id : snapshot_.resources.ids()) {
      const Resource& resource = snapshot_.resources[id];
      const DatabaseSession* session = SessionOf(resource);
      if (session == nullptr) continue;
      if (resource.kind == ResourceKind::kSessionClient) clients_[session->backend] = id;
      if (!IsUnexplainedReply(resource)) continue;
      awaited_.insert(session->backend);
      if (!session->blockers.empty()) blocked_replies_.insert(id);
      const ActorId actor = ActorOf(*session);
      snapshot_.resources[id].need = Need::kAll;
      snapshot_.resources[id].holds = {{actor, HoldMode::kServes}};
    }
    while (!unexplained_.empty()) {
      const DatabaseSession* session = unexplained_.back();
      unexplained_.pop_back();
      Explain(*session);
    }
    // No input comes to these threads until their sessions go on.
    for (Actor& actor : snapshot_.actors.rows) {
      if (actor.kind == ActorKind::kThread && !actor.waits.empty() &&
          blocked_replies_.contains(actor.waits.front().resource)) {
        actor.activity = Activity::kBlocked;
      }
    }
  }

 private:
  // A program may also use other servers, whose pids mean nothing here.
  const DatabaseSession* SessionOf(const Resource& resource) const {
    if (resource.kind != ResourceKind::kSessionReply &&
        resource.kind != ResourceKind::kSessionClient) {
      return nullptr;
    }
    const auto found = sessions_.find(static_cast<int32_t>(resource.address));
    return found != sessions_.end() && found->second->database == resource.name ? found->second
                                                                                : nullptr;
  }

  ActorId ActorOf(const DatabaseSession& session) {
    if (const auto known = actors_.find(session.backend); known != actors_.end())
      return known->second;
    if (!server_) server_ = snapshot_.processes.Add({.name = "PostgreSQL"});
    Activity activity = session.state.empty() ? Activity::kUnknown : Activity::kRunning;
    if (session.state.starts_with("idle")) activity = Activity::kIdle;
    if (!session.blockers.empty()) activity = Activity::kBlocked;
    unexplained_.push_back(&session);
    return actors_[session.backend] = snapshot_.actors.Add({.kind = ActorKind::kSession,
                                                            .process = *server_,
                                                            .tid = session.backend,
                                                            .name = session.application,
                                                            .activity = activity,
                                                            .system_call = session.state,
                                                            .query = session.query,
                                                            .wait_token = session.since_us,
                                                            .is_settled = true,
                                                            .waited_ms = session.elapsed_ms});
  }

  ResourceId AddResource(ResourceKind kind, const DatabaseSession& session, std::string name) {
    return snapshot_.resources.Add({.kind = kind,
                                    .process = *server_,
                                    .address = Address{static_cast<uint64_t>(session.backend)},
                                    .name = std::move(name)});
  }

  ResourceId LockAwaitedBy(const DatabaseSession& session) {
    std::vector<Hold> holds;
    for (const int32_t backend : session.blockers) {
      const auto blocker = sessions_.find(backend);
      if (blocker != sessions_.end()) holds.push_back({ActorOf(*blocker->second)});
    }
    const ResourceId lock = AddResource(ResourceKind::kDatabaseLock, session, session.awaited);
    snapshot_.resources[lock].need = holds.empty() ? Need::kUnknown : Need::kAll;
    snapshot_.resources[lock].holds = std::move(holds);
    return lock;
  }

  void Explain(const DatabaseSession& session) {
    const ActorId actor = actors_.at(session.backend);
    std::optional<ResourceId> awaited;
    if (!session.blockers.empty()) {
      awaited = LockAwaitedBy(session);
    } else if (snapshot_.actors[actor].activity == Activity::kIdle &&
               !awaited_.contains(session.backend)) {
      // An idle session that is awaited has replied already. A client may yet be merged in.
      const auto client = clients_.find(session.backend);
      awaited = client != clients_.end()
                    ? client->second
                    : AddResource(ResourceKind::kSessionClient, session, session.database);
    }
    if (awaited) snapshot_.actors[actor].waits = {{*awaited}};
  }

  Snapshot& snapshot_;
  std::optional<ProcessId> server_;
  absl::flat_hash_map<int32_t, const DatabaseSession*> sessions_;
  absl::flat_hash_map<int32_t, ActorId> actors_;
  absl::flat_hash_map<int32_t, ResourceId> clients_;
  absl::flat_hash_set<int32_t> awaited_;
  absl::flat_hash_set<ResourceId> blocked_replies_;
  std::vector<const DatabaseSession*> unexplained_;
};

}  // namespace

bool AwaitsUnknownSession(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.actors.rows, [&](const Actor& actor) {
    return actor.is_settled && std::ranges::any_of(actor.waits, [&](const Wait& wait) {
             return IsUnexplainedReply(snapshot.resources[wait.resource]);
           });
  });
}

void AddSessions(Snapshot& snapshot, const DatabaseSessions& sessions) {
  SessionLinker(snapshot, sessions).Link();
}

}  // namespace waitgraph
