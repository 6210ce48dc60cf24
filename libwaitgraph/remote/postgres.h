// Reads a PostgreSQL server's sessions, from a thread of its own so that it can delay nothing.
#pragma once

#include <absl/status/status.h>

#include <memory>
#include <optional>
#include <string>

#include "libwaitgraph/model/database.h"
#include "libwaitgraph/remote/detached_worker.h"

namespace waitgraph {

// The error repeats no part of it.
absl::Status CheckConninfo(const std::string& conninfo);

class PostgresReader {
 public:
  // Reads once straight away, so that a wrong address shows before it matters.
  PostgresReader(const std::string& conninfo, bool wants_queries);

  // Keeps it reading for the next few seconds. Otherwise the server is left alone.
  void Want();

  // Null unless a read began within the last second or so.
  std::shared_ptr<const DatabaseSessions> Recent() const;

  // Waits a bounded time for one read that begins now.
  std::shared_ptr<const DatabaseSessions> Fresh();

  // What could not be seen, if anything, since the last call.
  std::optional<BlindSpot> TakeProblem() { return worker_.TakeProblem(); }

 private:
  struct Job;

  std::shared_ptr<Job> job_;
  DetachedWorker worker_;
};

}  // namespace waitgraph
