// The --postgres option, as the commands use it.
#pragma once

#include <memory>
#include <optional>

#include "libwaitgraph/diagnose/options.h"
#include "libwaitgraph/model/snapshot.h"
#include "libwaitgraph/remote/postgres.h"

namespace waitgraph {

// Without the option, it has no sessions.
class Database {
 public:
  using Sessions = std::shared_ptr<const DatabaseSessions>;

  explicit Database(const DiagnoseOptions& options) {
    if (options.postgres) reader_.emplace(*options.postgres, options.postgres_queries);
  }

  // Reads the server for as long as somebody waits on it. Returns whether it does.
  bool Follow(const Snapshot& snapshot);

  // Whether the sessions could add anything to the snapshot.
  bool Concerns(const Snapshot& snapshot) const;

  Sessions Recent() const { return reader_ ? reader_->Recent() : nullptr; }
  Sessions Fresh() { return reader_ ? reader_->Fresh() : nullptr; }
  std::optional<BlindSpot> TakeProblem() { return reader_ ? reader_->TakeProblem() : std::nullopt; }

  // Adds a blind spot if a session in the snapshot is awaited and unknown.
  void NoteUnknownSessions(Snapshot& snapshot) const;

 private:
  std::optional<PostgresReader> reader_;
};

}  // namespace waitgraph
