// PostgreSQL's sessions as actors.
#pragma once

#include "libwaitgraph/model/database.h"
#include "libwaitgraph/model/snapshot.h"

namespace waitgraph {

// Whether somebody has been waiting in libpq for a session that the snapshot lacks.
bool AwaitsUnknownSession(const Snapshot& snapshot);

// Adds the sessions that the snapshot's waits lead to, and the locks between them.
void AddSessions(Snapshot& snapshot, const DatabaseSessions& sessions);

}  // namespace waitgraph
