#include "libwaitgraph/remote/postgres.h"

#include <absl/status/statusor.h>
#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "libwaitgraph/util/optional_library.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr auto kReadGap = milliseconds(250);
constexpr auto kInterest = milliseconds(3000);
constexpr auto kFreshness = milliseconds(1500);
constexpr auto kFreshPatience = milliseconds(2500);
constexpr int kReplyTimeoutMs = 1500;

// A row's first waiter waits for its holder's transaction, and holds the tuple lock meanwhile. A
// relation has a name only in its own database.
constexpr char kQuery[] = R"(
BEGIN READ ONLY;
SET LOCAL statement_timeout = 1000;
SET LOCAL search_path = pg_catalog;
WITH locks AS (
  SELECT pid, locktype, mode, granted, (classid::bigint << 32) | objid::bigint AS key,
         CASE WHEN database = (SELECT oid FROM pg_database WHERE datname = current_database())
              THEN relation::regclass::text ELSE 'relation ' || relation END AS name
  FROM pg_locks WHERE NOT granted OR locktype = 'tuple')
SELECT a.pid, a.datname, a.application_name, a.state,
       (extract(epoch FROM a.state_change) * 1e6)::bigint,
       (extract(epoch FROM clock_timestamp() - a.state_change) * 1e3)::bigint,
       CASE WHEN w.pid IS NOT NULL THEN array_to_string(pg_blocking_pids(a.pid), ' ') END,
       CASE WHEN w.locktype IN ('tuple', 'transactionid') THEN 'a row' || coalesce(
                 (SELECT ' of ' || name FROM locks WHERE pid = a.pid AND locktype = 'tuple' LIMIT 1), '')
            WHEN w.locktype = 'advisory' THEN 'advisory key ' || w.key
            ELSE coalesce(w.name, w.locktype) || ' (' || w.mode || ')' END,
       {}
FROM pg_stat_activity a LEFT JOIN locks w ON w.pid = a.pid AND NOT w.granted
WHERE a.pid <> pg_backend_pid() AND a.datname IS NOT NULL;
COMMIT)";

struct Libpq {
  OptionalLibrary library{{"libpq.so.5"},
                          "PostgreSQL is read through libpq, so install libpq5 or libpq"};
  WAITGRAPH_IMPORT(PQclear);
  WAITGRAPH_IMPORT(PQconnectdbParams);
  WAITGRAPH_IMPORT(PQconninfoFree);
  WAITGRAPH_IMPORT(PQconninfoParse);
  WAITGRAPH_IMPORT(PQconsumeInput);
  WAITGRAPH_IMPORT(PQerrorMessage);
  WAITGRAPH_IMPORT(PQfinish);
  WAITGRAPH_IMPORT(PQgetResult);
  WAITGRAPH_IMPORT(PQgetvalue);
  WAITGRAPH_IMPORT(PQisBusy);
  WAITGRAPH_IMPORT(PQntuples);
  WAITGRAPH_IMPORT(PQresultErrorMessage);
  WAITGRAPH_IMPORT(PQresultStatus);
  WAITGRAPH_IMPORT(PQsendQuery);
  WAITGRAPH_IMPORT(PQsetNoticeProcessor);
  WAITGRAPH_IMPORT(PQsocket);
  WAITGRAPH_IMPORT(PQstatus);
};

const Libpq& Pq() {
  static const Libpq libpq;
  return libpq;
}

DatabaseSession SessionAt(const PGresult* result, int row) {
  const auto field = [&](int column) { return std::string(Pq().PQgetvalue(result, row, column)); };
  DatabaseSession session{.backend = ParseNumber<int32_t>(field(0)).value_or(0),
                          .database = field(1),
                          .application = field(2),
                          .state = field(3),
                          .since_us = ParseNumber<uint64_t>(field(4)).value_or(0),
                          .elapsed_ms = ParseNumber<uint64_t>(field(5)).value_or(0),
                          .awaited = field(7),
                          .query = field(8)};
  const std::string blockers = field(6);
  for (const std::string_view pid : Words(blockers))
    session.blockers.push_back(ParseNumber<int32_t>(pid).value_or(0));
  return session;
}

class PostgresConnection {
 public:
  absl::StatusOr<DatabaseSessions> Read(const std::string& conninfo, bool wants_queries) {
    if (!Pq().library.status().ok()) return Pq().library.status();
    if (connection_ == nullptr) {
      // The user's own settings come later, and so prevail.
      const std::array<const char*, 4> keys{"connect_timeout", "fallback_application_name",
                                            "dbname", nullptr};
      const std::array<const char*, 4> values{"2", "waitgraph", conninfo.c_str(), nullptr};
      connection_.reset(Pq().PQconnectdbParams(keys.data(), values.data(), 1));
      Pq().PQsetNoticeProcessor(
          connection_.get(), [](void*, const char*) {}, nullptr);
    }
    const std::string query = fmt::format(kQuery, wants_queries ? "a.query" : "''");
    if (Pq().PQstatus(connection_.get()) != CONNECTION_OK ||
        Pq().PQsendQuery(connection_.get(), query.c_str()) == 0) {
      return Drop(Pq().PQerrorMessage(connection_.get()));
    }
    DatabaseSessions sessions;
    while (AwaitResult()) {
      const std::unique_ptr<PGresult, decltype(&PQclear)> result(
          Pq().PQgetResult(connection_.get()), Pq().PQclear);
      if (result == nullptr) return sessions;
      if (Pq().PQresultStatus(result.get()) == PGRES_FATAL_ERROR)
        return Drop(Pq().PQresultErrorMessage(result.get()));
      for (int row = 0; row < Pq().PQntuples(result.get()); ++row)
        sessions.push_back(SessionAt(result.get(), row));
    }
    const char* reason = Pq().PQerrorMessage(connection_.get());
    return Drop(*reason != '\0' ? reason : "no answer in time");
  }

 private:
  // A statement timeout does not help if the server, or the way to it, has stopped.
  bool AwaitResult() const {
    while (Pq().PQisBusy(connection_.get()) != 0) {
      pollfd socket{Pq().PQsocket(connection_.get()), POLLIN, 0};
      if (poll(&socket, 1, kReplyTimeoutMs) <= 0 || Pq().PQconsumeInput(connection_.get()) == 0)
        return false;
    }
    return true;
  }

  absl::Status Drop(std::string_view message) {
    absl::Status status =
        absl::UnavailableError(std::string(message.substr(0, message.find('\n'))));
    connection_ = nullptr;
    return status;
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, Pq().PQfinish};
};

bool HidesABlocker(const DatabaseSessions& sessions) {
  return std::ranges::any_of(sessions, [](const DatabaseSession& session) {
    return session.state.empty() && !session.blockers.empty();
  });
}

}  // namespace

absl::Status CheckConninfo(const std::string& conninfo) {
  if (!Pq().library.status().ok()) return Pq().library.status();
  PQconninfoOption* options = Pq().PQconninfoParse(conninfo.c_str(), nullptr);
  Pq().PQconninfoFree(options);
  if (options != nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "that is not a PostgreSQL connection string; write \"host=HOST dbname=NAME user=USER\" or "
      "postgresql://USER@HOST/NAME");
}

struct PostgresReader::Job final : DetachedWorker::Job {
  Job(std::string where, bool queries) : conninfo(std::move(where)), wants_queries(queries) {}
  void Serve() override;

  const std::string conninfo;
  const bool wants_queries;
  Clock::time_point wanted_until;
  Clock::time_point last_asked;  // For a fresh read.
  Clock::time_point last_began;  // Of the last read that has ended.
  std::shared_ptr<const DatabaseSessions> sessions;
};

PostgresReader::PostgresReader(const std::string& conninfo, bool wants_queries)
    : job_(std::make_shared<Job>(conninfo, wants_queries)), worker_(job_) {}

void PostgresReader::Want() {
  const std::lock_guard lock(job_->mu);
  job_->wanted_until = Clock::now() + kInterest;
  job_->changed.notify_all();
}

std::shared_ptr<const DatabaseSessions> PostgresReader::Recent() const {
  const std::lock_guard lock(job_->mu);
  return Clock::now() - job_->last_began < kFreshness ? job_->sessions : nullptr;
}

std::shared_ptr<const DatabaseSessions> PostgresReader::Fresh() {
  std::unique_lock lock(job_->mu);
  const Clock::time_point asked = job_->last_asked = Clock::now();
  job_->changed.notify_all();
  if (job_->changed.wait_for(lock, kFreshPatience, [&] { return job_->last_began >= asked; }))
    return job_->sessions;
  if (!job_->problem) job_->problem = BlindSpot{BlindSpotKind::kDatabaseTooSlow};
  return nullptr;
}

void PostgresReader::Job::Serve() {
  PostgresConnection connection;
  for (;;) {
    const Clock::time_point began = Clock::now();
    absl::StatusOr<DatabaseSessions> read = connection.Read(conninfo, wants_queries);
    std::unique_lock lock(mu);
    if (!read.ok()) {
      problem = BlindSpot{.kind = BlindSpotKind::kDatabaseUnreadable,
                          .detail = std::string(read.status().message())};
    } else if (HidesABlocker(*read)) {
      problem = BlindSpot{BlindSpotKind::kSessionsHidden};
    }
    sessions = read.ok() ? std::make_shared<DatabaseSessions>(*std::move(read)) : nullptr;
    last_began = began;
    changed.notify_all();
    changed.wait_until(lock, began + kReadGap, [&] { return is_closed; });
    changed.wait(lock,
                 [&] { return is_closed || last_asked > began || Clock::now() < wanted_until; });
    if (is_closed) return;
  }
}

}  // namespace waitgraph
