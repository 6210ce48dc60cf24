#include "libwaitgraph/diagnose/database.h"

#include <algorithm>

#include "libwaitgraph/capture/sessions.h"

namespace waitgraph {

bool Database::Follow(const Snapshot& snapshot) {
  const auto awaits_reply = [&](const Actor& actor) {
    return actor.is_settled && !actor.waits.empty() &&
           snapshot.resources[actor.waits.back().resource].kind == ResourceKind::kSessionReply;
  };
  if (!reader_ || std::ranges::none_of(snapshot.actors.rows, awaits_reply)) return false;
  reader_->Want();
  return true;
}

bool Database::Concerns(const Snapshot& snapshot) const {
  return reader_ && std::ranges::any_of(snapshot.resources.rows, [](const Resource& resource) {
           return resource.kind == ResourceKind::kSessionReply;
         });
}

void Database::NoteUnknownSessions(Snapshot& snapshot) const {
  if (!AwaitsUnknownSession(snapshot)) return;
  snapshot.blind_spots.push_back(
      {reader_ ? BlindSpotKind::kSessionNotShown : BlindSpotKind::kDatabaseNotGiven});
}

}  // namespace waitgraph
