// Reads a PostgreSQL server's sessions, from a thread of its own so that it can delay nothing.
#pragma once

#include <absl/status/status.h>

#include <memory>
#include <optional>
#include <string>

#include "libwaitgraph/model/database.h"

namespace waitgraph {

// The error repeats no part of it.
absl::Status CheckConninfo(const std::string& conninfo);

class PostgresReader {
 public:
  // Reads once straight away, so that a wrong address shows before it matters.
  PostgresReader(const std::string& conninfo, bool wants_queries);
  ~PostgresReader();
  PostgresReader(const PostgresReader&) = delete;
  PostgresReader& operator=(const PostgresReader&) = delete;

  // Keeps it reading for the next few seconds. Otherwise the server is left alone.
  void Want();

  // Null unless a read began within the last second or so.
  std::shared_ptr<const DatabaseSessions> Recent() const;

  // Waits a bounded time for a read that begins now.
  std::shared_ptr<const DatabaseSessions> Fresh();

  // A sentence, if something could not be seen since the last call.
  std::optional<std::string> TakeProblem();

 private:
  struct Shared;

  static void Serve(Shared& shared);

  std::shared_ptr<Shared> shared_;
};

}  // namespace waitgraph
