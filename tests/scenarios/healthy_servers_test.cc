// Servers from Debian get no finding and no suspicion, idle or under load, watched or attached to.
#include <fmt/format.h>

#include <csignal>

#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"
#include "tests/support/servers.h"

namespace waitgraph::test {
namespace {

constexpr char kMemcachedClient[] = R"(
import socket, sys
server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
for i in range(int(sys.argv[2])):
    server.sendall(b"set key%d 0 0 1\r\nx\r\n" % i)
    assert server.recv(100) == b"STORED\r\n")";

constexpr char kHttpClient[] = R"(
import http.client, sys
server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
for i in range(int(sys.argv[2])):
    server.request("GET", "/page")
    assert server.getresponse().read() == b"hello")";

constexpr char kNginxSettings[] = R"(
daemon off; user root; worker_processes 2; pid nginx.pid; thread_pool files threads=4; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{}; root .; aio threads=files; }}
}})";

struct Clients {
  Words probe;
  Words load;
};

void ExpectAttachFindsNothing(pid_t server) {
  Words pids{std::to_string(server)};
  for (const pid_t child : ThisMachine().ChildrenOf(server)) pids.push_back(std::to_string(child));
  const Result result = Execute(Words{kCli, "attach"} + pids);
  // A backend may leave at any moment.
  const bool has_left = Contains(result.err, "exited") || Contains(result.err, "no process");
  EXPECT_EQ(result.status, has_left ? 125 : 0) << result.out << result.err;
}

// Attaches to the server and its children: idle, under load, and idle again.
void ExpectHealthy(pid_t server, const Clients& clients) {
  ExpectAttachFindsNothing(server);
  Command client(clients.load);
  for (int i = 0; i < 5 && client.IsRunning(); ++i) ExpectAttachFindsNothing(server);
  const Result result = client.Finish();
  EXPECT_EQ(result.status, 0) << result.err;
  ExpectAttachFindsNothing(server);
  EXPECT_EQ(Execute(clients.probe).status, 0);
}

// The monitor has judged the idle server by the time that a process beside it has lingered.
void ExpectHealthyUnderRun(const Words& command, const Clients& clients) {
  Command run(Words{kCli, "run", "-o", "report.json", "--", "sh", "-c",
                    fmt::format("(exec 2>&1; {}) & server=$!; echo $server > pid; for i in 1 2; do "
                                "read go; {}; done; kill $server; wait $server",
                                "exec " + Quoted(command), Quoted(Scenario("lingers", "wakers")))});
  ASSERT_TRUE(Eventually([&] { return Execute(clients.probe).status == 0; })) << run.out();
  run.Send("\n");
  ASSERT_TRUE(run.Prints("lingered"));
  ExpectHealthy(std::stoi(Contents(Scratch() + "/pid")), clients);
  run.Send("\n");
  const Outcome outcome = WithReport(run.Finish());
  ExpectReport(outcome, {.mentions = {"!suspected"}});
  EXPECT_EQ(outcome.status, 0);
}

void ExpectHealthyBothWays(const Words& command, const Clients& clients) {
  ExpectHealthyUnderRun(command, clients);
  Command server(command);
  ASSERT_TRUE(Eventually([&] { return Execute(clients.probe).status == 0; })) << server.err();
  ExpectHealthy(server.pid(), clients);
  kill(server.pid(), SIGTERM);
  EXPECT_EQ(server.Finish().status, 0);
}

TEST(HealthyServers, Redis) {
  const std::string port = FreePort();
  ExpectHealthyBothWays(
      {"redis-server", "--bind", "127.0.0.1", "--port", port, "--appendonly", "yes",
       "--auto-aof-rewrite-min-size", "1mb", "--io-threads", "2"},
      {{"redis-cli", "-e", "-p", port, "ping"},
       {"redis-benchmark", "-p", port, "-n", "8000", "-r", "10000", "-t", "set,get,lpush", "-q"}});
}

TEST(HealthyServers, Memcached) {
  const std::string port = FreePort();
  Save("client.py", kMemcachedClient);
  const Words client{"/usr/bin/python3", "client.py", port};
  ExpectHealthyBothWays({"memcached", "-u", "root", "-l", "127.0.0.1", "-p", port, "-t", "4"},
                        {client + Words{"1"}, client + Words{"20000"}});
}

TEST(HealthyServers, Nginx) {
  const std::string port = FreePort();
  Save("page", "hello");
  Save("client.py", kHttpClient);
  Save("nginx.conf", fmt::format(fmt::runtime(kNginxSettings), port));
  const Words client{"/usr/bin/python3", "client.py", port};
  ExpectHealthyBothWays({"/usr/sbin/nginx", "-p", Scratch(), "-e", "stderr", "-c", "nginx.conf"},
                        {client + Words{"1"}, client + Words{"2000"}});
}

TEST(HealthyServers, Grpc) {
  const std::string port = FreePort();
  const std::string echo = BUILD_DIR "/tests/software/grpc_echo";
  ExpectHealthyBothWays({echo, "serve", port},
                        {{echo, "call", port, "1"}, {echo, "call", port, "200"}});
}

TEST(HealthyServers, PostgreSql) {
  Postgres postgres;
  const Words bench = postgres.Environment() + Words{Postgres::Program("pgbench")};
  ASSERT_EQ(Execute(bench + Words{"-i"}).status, 0);
  postgres.Stop();
  ExpectHealthyBothWays(postgres.ServerCommand(),
                        {bench + Words{"-t", "1"}, bench + Words{"-c", "4", "-T", "1"}});
}

}  // namespace
}  // namespace waitgraph::test
