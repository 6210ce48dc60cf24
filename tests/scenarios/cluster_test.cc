// Several monitors, a real Redis, and the cluster command.
#include <csignal>

#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"
#include "tests/support/servers.h"

namespace waitgraph::test {
namespace {

Words Publishing(const std::string& url, const Words& command) {
  return Words{kCli, "run", "--publish", url, "--"} + command;
}

Outcome ShowCluster(const std::string& url, const Words& options = {}, const Host& host = {}) {
  return WithReport(
      Execute(host.prefix + Words{kCli, "cluster", "-o", "report.json", url} + options));
}

bool AwaitHosts(const Redis& redis, size_t count) {
  return Eventually([&] {
    return Lines(redis.Cli({"KEYS", "waitgraph:waits:*"}).out).size() == count;
  });
}

Outcome Quit(Command& watch) {
  kill(watch.pid(), SIGINT);
  return WithReport(watch.Finish());
}

const Expectation kCycle{.kind = "deadlock",
                         .mentions = {"!suspected", "named lock order:42", "@named_waits",
                                      "@named_takes", "Cheapest to abort"}};

void ExpectCycleThrough(const std::string& url) {
  const Command orders(Publishing(url, Scenario("order_then_stock")));
  const Command inventory(Publishing(url, Scenario("stock_then_order")));
  Outcome outcome;
  EXPECT_TRUE(Eventually([&] { return (outcome = ShowCluster(url)).status != 0; })) << orders.err();
  ExpectReport(outcome, kCycle);
  EXPECT_EQ(outcome.status, 66);
  EXPECT_EQ(orders.err(), "");
}

TEST(Cluster, ConfirmsACycleBetweenHosts) {
  const Redis redis;
  ExpectCycleThrough(redis.Url() + "/3");
}

TEST(Cluster, FindsOrdersOfRunsThatHaveEnded) {
  const Redis redis;
  EXPECT_EQ(Execute(Publishing(redis.Url(), Scenario("order_before_stock"))).status, 0);
  EXPECT_EQ(
      Execute(Preloaded("publish='" + redis.Url() + "'") + Scenario("stock_before_order")).status,
      0);
  ExpectReport(
      ShowCluster(redis.Url()),
      {.kind = "lock-order", .mentions = {"@named_takes", "no host is publishing", "!silent"}});
  const std::string key(Lines(redis.Cli({"KEYS", "waitgraph:*"}).out).at(0));
  EXPECT_GT(std::stoi(redis.Cli({"PTTL", key}).out), 0);
}

TEST(Cluster, HeavyTrafficIsNoFinding) {
  const Redis redis;
  Command watch({kCli, "cluster", "--watch", "-o", "report.json", redis.Url()});
  Command one(Publishing(redis.Url(), Scenario("heavy_lock_traffic")));
  EXPECT_EQ(Execute(Publishing(redis.Url(), Scenario("heavy_lock_traffic"))).status, 0);
  EXPECT_EQ(one.Finish().status, 0);
  ExpectReport(Quit(watch), {.mentions = {"no findings"}});
  ExpectReport(ShowCluster(redis.Url()), {});
}

TEST(Cluster, SkipsAndCountsBadRecords) {
  const Redis redis;
  redis.Cli(
      {"SET", "waitgraph:waits:garbage", "waitgraph 1 1 running host\n{\"format_version\": 1"});
  redis.Cli({"SETRANGE", "waitgraph:waits:huge", "20000000", "x"});
  redis.Cli({"LPUSH", "waitgraph:orders:list", "x"});
  ExpectReport(ShowCluster(redis.Url()), {.mentions = {"skipped 3 records"}});
  ExpectCycleThrough(redis.Url());
}

TEST(Cluster, TakesPasswordsAndShowsNone) {
  const Redis redis(
      {"--requirepass", "hunter2@x", "--user", "ops", "on", ">hunter3", "~waitgraph:*", "+@all"});
  ExpectCycleThrough("redis://ops:hunter3@" + redis.Where());
  EXPECT_EQ(ShowCluster("redis://:hunter2%40x@" + redis.Where()).err, "");
  EXPECT_EQ(Execute({"env", "REDISCLI_AUTH=hunter2@x", kCli, "cluster", redis.Url()}).err, "");
  const std::string wrong = "redis://:hunter4@" + redis.Where();
  ExpectRefusal(Execute({kCli, "cluster", wrong}), "WRONGPASS", "password");
  ExpectRefusal(Execute({kCli, "cluster", redis.Url()}), "NOAUTH", "password");
  ExpectReport(Watch(Scenario("inversion"), {"--publish", wrong, "-o", "saved.json"}),
               {.kind = "deadlock", .mentions = {"could not publish", "!hunter"}});
  EXPECT_THAT(Contents("saved.json"),
              testing::AllOf(HasSubstr("could not publish"), Not(HasSubstr("hunter"))));
  for (const Words& slip : {Words{kCli, "cluster", wrong}, Words{kCli, "cluster", wrong + ":x"},
                            Words{kCli, "cluster", wrong, wrong}, Words{kCli, "attach", wrong},
                            Words{kCli, "run", "--publsh=" + wrong, "true"},
                            Preloaded("publish=" + wrong) + Words{"true"}}) {
    const Result result = Execute(slip);
    EXPECT_EQ(result.status, 125) << result.err;
    EXPECT_THAT(result.err, Not(HasSubstr("hunter")));
  }
}

TEST(Cluster, NeedsOnlyTheListedRightsAndSaysWhichIsMissing) {
  const Redis redis({"--user",    "host",   "on", ">a", "~waitgraph:*", "+set",  //
                     "--user",    "reader", "on", ">b", "~waitgraph:*", "+scan", "+pttl",
                     "+getrange",  //
                     "--user",    "lister", "on", ">c", "~waitgraph:*", "+scan", "+pttl"});
  const Command orders(Publishing("redis://host:a@" + redis.Where(), {"cat"}));
  ASSERT_TRUE(AwaitHosts(redis, 1));
  EXPECT_EQ(ShowCluster("redis://reader:b@" + redis.Where()).status, 0);
  ExpectRefusal(Execute({kCli, "cluster", "redis://lister:c@" + redis.Where()}), "NOPERM",
                "+getrange");
}

TEST(Cluster, RefusesRedisClusterByName) {
  const Redis redis({"--cluster-enabled", "yes", "--cluster-port", FreePort()});
  ExpectRefusal(Execute({kCli, "cluster", redis.Url()}), "Redis Cluster", "single server");
}

TEST(Cluster, SpeaksTlsAndChecksTheServer) {
  ASSERT_EQ(Shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
                  "-keyout key.pem -out cert.pem "
                  "-subj /CN=test -addext subjectAltName=IP:127.0.0.1")
                .status,
            0);
  const Redis redis({"--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem",
                     "--tls-ca-cert-file", "cert.pem"},
                    {}, true);
  const std::string files = "?cacert=cert.pem&cert=cert.pem&key=key.pem";
  ExpectCycleThrough("rediss://" + redis.Where() + files);
  ExpectRefusal(Execute({kCli, "cluster", "rediss://" + redis.Where()}), "self-signed",
                "TLS settings");
  ExpectRefusal(Execute({kCli, "cluster", "rediss://localhost:" + redis.port() + files}),
                "hostname mismatch", "TLS settings");
  ExpectRefusal(Execute({kCli, "cluster", redis.Url()}), "cannot read Redis", "TLS settings");
}

TEST(Cluster, AStoppedRedisDelaysNoLocalFinding) {
  const Redis redis;
  kill(redis.pid(), SIGSTOP);
  ExpectReport(Watch(Scenario("inversion"), {"--publish", redis.Url()}),
               {.kind = "deadlock", .mentions = {"note:", "Redis at"}});
  ExpectRefusal(Execute({kCli, "cluster", redis.Url()}), "no answer", "check that it is up");
}

class InNamespaces : public testing::Test {
 protected:
  void SetUp() override {
    if (!Network::IsAvailable()) GTEST_SKIP() << "network namespaces need root";
    hub_.emplace();
    left_.emplace(*hub_, 1);
    right_.emplace(*hub_, 2);
    redis_.emplace(Words(), hub_->host());
  }

  Words On(const Network& network, const Words& command) const {
    return network.host().prefix + Publishing(redis_->Url(), command);
  }

  Words WatchCommand(const Words& options = {}) const {
    return hub_->host().prefix +
           Words{kCli, "cluster", "--watch", "-o", "report.json", redis_->Url()} + options;
  }

  std::optional<Network> hub_;
  std::optional<Network> left_;
  std::optional<Network> right_;
  std::optional<Redis> redis_;
};

TEST_F(InNamespaces, ASilentHostsOldWaitsProveNothing) {
  // It holds one lock and waits for the other, which the test holds in the inventory's place.
  std::optional<Command> stand_in(
      Words{"flock", "stock:7", "sh", "-c", "touch stock:7.held; echo locked; cat"});
  ASSERT_TRUE(stand_in->Prints("locked"));
  const Command orders(On(*left_, Scenario("order_then_stock")));
  ASSERT_TRUE(Eventually([&] {
    return Contains(ShowCluster(redis_->Url(), {}, hub_->host()).out,
                    "waits for named lock stock:7");
  }));
  left_->SetConnected(false);
  ASSERT_TRUE(orders.Prints("could not publish"));

  // The cycle now forms, while Redis has only the wait from before.
  const pid_t program =
      std::stoi(Contents("/proc/" + orders.id() + "/task/" + orders.id() + "/children"));
  kill(program, SIGSTOP);
  ASSERT_TRUE(Eventually([&] {
    return Contains(Contents("/proc/" + std::to_string(program) + "/status"), "stopped");
  }));
  stand_in.reset();
  const Command inventory(On(*right_, Scenario("stock_then_order")));
  ASSERT_TRUE(inventory.Prints("both held"));
  kill(program, SIGCONT);
  Command watch(WatchCommand());
  ASSERT_TRUE(watch.Prints("has gone silent"));
  ExpectReport(ShowCluster(redis_->Url(), {}, hub_->host()),
               {.mentions = {"has gone silent", "order:42, owner unknown"}});
  EXPECT_THAT(watch.err(), Not(HasSubstr("deadlock")));

  left_->SetConnected(true);
  ASSERT_TRUE(watch.Prints("deadlock"));
  ExpectReport(Quit(watch), kCycle);
}

TEST_F(InNamespaces, PublishingResumesAfterARestart) {
  Command watch(WatchCommand({"--on-finding", "cat > finding.json; echo hooked"}));
  const Command orders(On(*left_, Scenario("order_then_stock")));
  ASSERT_TRUE(AwaitHosts(*redis_, 1));
  redis_->Stop();
  const Command inventory(On(*right_, Scenario("stock_then_order")));
  ASSERT_TRUE(watch.Prints("cannot read Redis") && orders.Prints("could not publish") &&
              inventory.Prints("could not publish"));
  redis_->Start();
  ASSERT_TRUE(watch.Prints("hooked"));
  EXPECT_THAT(Contents("finding.json"), HasSubstr("\"victim\":"));
  ExpectReport(Quit(watch), kCycle);
  EXPECT_TRUE(orders.IsRunning());
}

TEST_F(InNamespaces, TheShopDeadlocksThroughTwoHostsAndTheDatabase) {
  const Postgres postgres(hub_->host());
  const Words environment =
      postgres.Environment() +
      Words{"SHOP_REDIS=" + redis_->Where(), "SHOP_INVENTORY=" + right_->host().address + ":7000"};
  Command watch(WatchCommand({"--postgres", postgres.Conninfo()}));
  const Command inventory(On(*right_, environment + Words{BUILD_DIR "/examples/shop_inventory"}));
  const Command orders(
      On(*left_, environment + Words{BUILD_DIR "/examples/shop_orders", "broken"}));
  ASSERT_TRUE(watch.Prints("deadlock")) << orders.err() << inventory.err() << watch.err();
  const Outcome outcome = Quit(watch);
  EXPECT_THAT(outcome.kinds, testing::Contains("deadlock"));
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("2 threads and 2 sessions"),
                                          HasSubstr("a row of public.stock"),
                                          HasSubstr("orders.cc:"), HasSubstr("inventory.cc:")));
}

}  // namespace
}  // namespace waitgraph::test
