// Waits in libpq, against a real server.
#include <csignal>

#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"
#include "tests/support/servers.h"

namespace waitgraph::test {
namespace {

class WithPostgres : public testing::Test {
 protected:
  WithPostgres() {
    postgres_.Sql("CREATE TABLE stock AS SELECT generate_series(1, 2) AS item, 0 AS count");
  }

  Outcome Run(const std::string& scenario, const Words& options = {}) const {
    return Watch(postgres_.Environment() + Scenario(scenario, "postgres"),
                 Words{"--postgres", postgres_.Conninfo()} + options);
  }

  void AwaitBlockedSession() const {
    ASSERT_TRUE(Eventually([&] {
      return postgres_.Sql("SELECT count(*) FROM pg_locks WHERE NOT granted").out == "1\n";
    }));
  }

  Postgres postgres_;
};

TEST_F(WithPostgres, ASecondConnectionWaitsOnTheFirst) {
  const Outcome outcome = Run("second_connection", {"-o", "saved.json"});
  ExpectReport(outcome,
               {.kind = "deadlock",
                .mentions = {"1 thread and 2 sessions", "a row of public.stock",
                             "idle in transaction", "@first_connection", "@second_connection",
                             "Cheapest to abort: session", "ending process"}});
  EXPECT_THAT(Contents("saved.json"), Not(HasSubstr("UPDATE")));
  EXPECT_EQ(outcome.status, 66);
}

TEST_F(WithPostgres, QueriesAreShownIfAskedFor) {
  ExpectReport(
      Run("second_connection_and_an_advisory_lock", {"--postgres-queries"}),
      {.kind = "deadlock", .mentions = {"advisory key 99", "in SELECT pg_advisory_lock(99)"}});
}

TEST_F(WithPostgres, ARowAndAMutex) {
  ExpectReport(Run("row_and_mutex"),
               {.kind = "deadlock", .mentions = {"mutex cart_mu", "last used by \"left\""}});
}

TEST_F(WithPostgres, WhatEndsByItselfIsNoFinding) {
  for (const char* scenario : {"another_thread_commits", "deadlock_inside_the_server"}) {
    const Outcome outcome = Run(scenario);
    EXPECT_EQ(outcome.err, "") << scenario;
    EXPECT_EQ(outcome.status, 0) << scenario;
  }
}

TEST_F(WithPostgres, HeavyRowTrafficIsNoFinding) {
  const Words bench = postgres_.Environment() + Words{Postgres::Program("pgbench")};
  ASSERT_EQ(Execute(bench + Words{"-i"}).status, 0);
  const Outcome outcome =
      Watch(bench + Words{"-c", "8", "-j", "2", "-T", "3"}, {"--postgres", postgres_.Conninfo()});
  ExpectReport(outcome, {.mentions = {"number of failed transactions: 0", "!waitgraph"}});
}

TEST_F(WithPostgres, AttachReadsItAndEndsNoSession) {
  const Command program(postgres_.Environment() + Preloaded() +
                        Words{BUILD_DIR "/tests/scenarios/programs/plugin_host",
                              BUILD_DIR "/tests/scenarios/programs/libplugin-postgres.so",
                              "second_connection"});
  AwaitBlockedSession();
  ExpectReport(Attach({program.id()}),
               {.mentions = {"for the reply of session", "give --postgres"}});
  ExpectReport(Attach({program.id(), "--postgres", postgres_.Conninfo()}), {.kind = "deadlock"});
  postgres_.Sql("CREATE ROLE viewer LOGIN");
  EXPECT_THAT(Attach({program.id(), "--postgres", postgres_.Conninfo() + " user=viewer"}).out,
              HasSubstr("pg_read_all_stats"));
  AwaitBlockedSession();
}

TEST_F(WithPostgres, AttachLeavesItAloneWhileNobodyWaitsForIt) {
  const auto lines_with = [](const std::string& text, std::string_view part) {
    return std::ranges::count_if(Lines(text), [&](auto line) { return Contains(line, part); });
  };
  const Command program(Scenario("inversion"));
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  const Command watch({kCli, "attach", "--watch", program.id(), "--postgres",
                       postgres_.Conninfo() + " options=-clog_statement=all"});
  ASSERT_TRUE(Eventually([&] { return lines_with(watch.out(), "deadlock between") >= 3; }));
  // One read on connecting, and one for the first look unless that one came in time for it.
  EXPECT_THAT(lines_with(postgres_.server().err(), "pg_blocking_pids"), testing::AnyOf(1, 2));
}

TEST_F(WithPostgres, ReadingResumesAfterARestart) {
  postgres_.Stop();
  Command run(Words{kCli, "run", "-o", "report.json", "--postgres",
                    postgres_.Conninfo() + " password=hunter2", "--", "sh", "-c",
                    "read go; exec \"$@\"", "sh"} +
              postgres_.Environment() + Scenario("second_connection", "postgres"));
  ASSERT_TRUE(run.Prints("could not read PostgreSQL"));
  postgres_.Start();
  run.Send("go\n");
  const Result result = run.Finish();
  EXPECT_THAT(Contents("report.json"), Not(HasSubstr("hunter2")));
  ExpectReport(WithReport(result), {.kind = "deadlock", .mentions = {"!hunter2"}});
}

TEST_F(WithPostgres, AStoppedServerDelaysNoLocalFinding) {
  kill(postgres_.server().pid(), SIGSTOP);
  const Outcome outcome =
      Watch(Scenario("inversion"), {"--postgres", postgres_.Conninfo() + " connect_timeout=0"});
  const Command program(Scenario("inversion"));
  EXPECT_TRUE(AwaitStandstill(program.pid()));
  const Outcome attached =
      Attach({program.id(), "--postgres", postgres_.Conninfo() + " connect_timeout=0"});
  kill(postgres_.server().pid(), SIGCONT);
  ExpectReport(outcome, {.kind = "deadlock"});
  ExpectReport(attached, {.kind = "deadlock", .mentions = {"PostgreSQL did not answer"}});
}

TEST(Postgres, ABadConninfoIsRefusedAndNotRepeated) {
  const Result result =
      Execute({kCli, "run", "--postgres", "postgresql://me:hunter2@[oops", "--", "true"});
  ExpectRefusal(result, "not a PostgreSQL connection string", "host=HOST");
  EXPECT_THAT(result.err, Not(HasSubstr("hunter2")));
}

TEST(Examples, ShopDeadlocksRecoversAndIsFixed) {
  const Result result =
      Execute({"env", "WAITGRAPH_BUILD_DIR=" BUILD_DIR, SOURCE_DIR "/scripts/shop", "--no-build"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "--- broken\norder 42: failed\n--- fixed\norder 42: reserved\n");
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("2 threads and 2 sessions"),
                                         HasSubstr("recovery: cancelled")));
}

}  // namespace
}  // namespace waitgraph::test
