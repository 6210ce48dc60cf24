// Programs that use libpq and have no annotation. PGHOST and its like say where the server is.
#include <libpq-fe.h>

#include <cstring>
#include <memory>

#include "tests/scenarios/programs/scenario.h"

std::mutex cart_mu;

namespace {

class Connection {
 public:
  Connection() : connection_(PQconnectdb(""), PQfinish) {
    Check(PQstatus(get()) == CONNECTION_OK, "connecting");
  }

  PGconn* get() const { return connection_.get(); }

  bool Run(const char* statement) const {
    PGresult* result = PQexec(get(), statement);
    const bool has_worked = PQresultStatus(result) != PGRES_FATAL_ERROR;
    PQclear(result);
    return has_worked;
  }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

constexpr char kLockOne[] = "BEGIN; UPDATE stock SET count = 4711 WHERE item = 1";
constexpr char kLockTwo[] = "BEGIN; UPDATE stock SET count = 4711 WHERE item = 2";

}  // namespace

SCENARIO(second_connection) {
  const Connection first;
  const Connection second;
  first.Run(kLockOne);   // @first_connection
  second.Run(kLockOne);  // @second_connection
}

SCENARIO(second_connection_and_an_advisory_lock) {
  const Connection first;
  const Connection second;
  first.Run("SELECT pg_advisory_lock(99)");
  PQsendQuery(second.get(), "SELECT pg_advisory_lock(99)");
  PQclear(PQgetResult(second.get()));
}

SCENARIO(row_and_mutex) {
  const Connection left;
  const Connection right;
  Meeting both(2);
  RunTogether({{"left",
                [&] {
                  left.Run(kLockOne);
                  both.Arrive();
                  const std::lock_guard lock(cart_mu);
                }},
               {"right", [&] {
                  const std::lock_guard lock(cart_mu);
                  both.Arrive();
                  right.Run(kLockOne);
                }}});
}

SCENARIO(another_thread_commits) {
  const Connection first;
  const Connection second;
  first.Run(kLockOne);
  const std::jthread committer([&] {
    // Until this thread takes the connection over, there is a cycle, too young to be reported.
    std::this_thread::sleep_for(std::chrono::milliseconds(600));
    first.Run("SELECT pg_sleep(3); COMMIT");
  });
  Check(second.Run(kLockOne), "the second update");
}

SCENARIO(deadlock_inside_the_server) {
  const Connection left;
  const Connection right;
  std::atomic<int> failures = 0;
  const auto update = [&](const Connection& connection, const char* statement) {
    failures += connection.Run(statement + std::strlen("BEGIN;")) ? 0 : 1;
  };
  left.Run(kLockOne);
  right.Run(kLockTwo);
  RunTogether(
      {{"left", [&] { update(left, kLockTwo); }}, {"right", [&] { update(right, kLockOne); }}});
  Check(failures == 1, "PostgreSQL aborts one of the two");
}
