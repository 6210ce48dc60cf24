#include "tests/support/servers.h"

#include <fmt/format.h>

#include <csignal>

#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
bool Network::IsAvailable() {
  return Execute({"unshare", "--net", "ip", "link", "add", "one", "type", "veth", "peer", "name",
                  "two"})
             .status == 0;
}

Network::Network() : host_{{"nsenter", "--net", "--target", keeper_.id()}, "10.77.0.1"} {
  EXPECT_TRUE(keeper_.Prints("ready"));
  Configure(
      "ip link set lo up; ip address add 10.77.0.1/32 dev lo; echo 1 > "
      "/proc/sys/net/ipv4/ip_forward");
}

Network::Network(const Network& hub, int number)
    : host_{{"nsenter", "--net", "--target", keeper_.id()}, fmt::format("10.77.{}.2", number)} {
  EXPECT_TRUE(keeper_.Prints("ready"));
  hub.Configure(
      fmt::format("ip link add spoke{0} type veth peer name uplink netns {1}; ip address add "
                  "10.77.{0}.1/24 dev spoke{0}; ip link set spoke{0} up",
                  number, keeper_.id()));
  Configure(fmt::format("ip link set lo up; ip address add {}/24 dev uplink", host_.address));
  SetConnected(true);
}

void Network::SetConnected(bool is_connected) const {
  const std::string gateway = host_.address.substr(0, host_.address.size() - 1) + "1";
  Configure(is_connected ? "ip link set uplink up; ip route add default via " + gateway
                         : "ip link set uplink down");
}

void Network::Configure(const std::string& script) const {
  const Result result = Execute(host_.prefix + Words{"sh", "-ec", script});
  EXPECT_EQ(result.status, 0) << script << "\n" << result.err;
}

Redis::Redis(Words settings, Host host, bool tls)
    : settings_(std::move(settings)), host_(std::move(host)), tls_(tls), port_(FreePort()) {
  Start();
}

void Redis::Start() {
  const Words ports = tls_ ? Words{"--port", "0", "--tls-port", port_} : Words{"--port", port_};
  server_.emplace(
      host_.prefix +
      Words{"redis-server", "--bind", host_.address, "--protected-mode", "no", "--save", ""} +
      ports + settings_);
  EXPECT_TRUE(server_->Prints("Ready to accept connections")) << server_->out() << server_->err();
}

Result Redis::Cli(const Words& command) const {
  return Execute(host_.prefix + Words{"redis-cli", "-h", host_.address, "-p", port_} + command);
}

Postgres::Postgres(Host host) : host_(std::move(host)), port_(FreePort()) {
  Shell("mkdir -m 777 database");
  const Result created =
      Execute(Unprivileged() + Words{Program("initdb"), "-N", "-U", "test", "database/data"});
  EXPECT_EQ(created.status, 0) << created.err;
  Shell("echo 'host all all 10.77.0.0/16 trust' >> database/data/pg_hba.conf");
  Start();
}

Words Postgres::ServerCommand() const {
  return host_.prefix + Unprivileged() + Words{Program("postgres"),
                                               "-D",
                                               "database/data",
                                               "-h",
                                               host_.address,
                                               "-p",
                                               port_,
                                               "-k",
                                               "",
                                               "-F"};
}

void Postgres::Start() {
  server_.emplace(ServerCommand());
  EXPECT_TRUE(Eventually([&] { return Sql("").status == 0; })) << server_->err();
}

// Its children have sessions of their own, so it must end them itself.
void Postgres::Stop() {
  if (!server_) return;
  kill(server_->pid(), SIGINT);
  EXPECT_EQ(server_->Finish().status, 0);
  server_.reset();
}

std::string Postgres::Conninfo() const {
  return fmt::format("host={} port={} user=test dbname=postgres", host_.address, port_);
}

Words Postgres::Environment() const {
  return {"env", "PGHOST=" + host_.address, "PGPORT=" + port_, "PGUSER=test",
          "PGDATABASE=postgres"};
}

std::string Postgres::Program(const std::string& name) {
  static const std::string folder(
      Trimmed(Shell("ls -d /usr/lib/postgresql/*/bin | tail -n 1").out));
  return folder + "/" + name;
}

Result Postgres::Sql(const std::string& statement) const {
  return Execute(host_.prefix + Words{Program("psql"), "-At", "-c", statement, Conninfo()});
}

}  // namespace waitgraph::test
