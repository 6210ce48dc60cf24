// Debian's Redis and PostgreSQL, and network namespaces, for the length of one test.
#pragma once

#include <optional>
#include <string>

#include "tests/support/command.h"

namespace waitgraph::test {

// Where a server runs. `prefix` starts a command there.
struct Host {
  Words prefix;
  std::string address = "127.0.0.1";
};

// A network namespace that ends with this.
class Network {
 public:
  static bool IsAvailable();

  // One with an address on which the others can reach it.
  Network();

  // One that is joined to `hub`, and through it to the others.
  Network(const Network& hub, int number);

  const Host& host() const { return host_; }
  void SetConnected(bool is_connected) const;

 private:
  void Configure(const std::string& script) const;

  Command keeper_{{"unshare", "--net", "sh", "-c", "echo ready; exec cat"}};
  Host host_;
};

class Redis {
 public:
  // With `tls`, it takes only TLS, and `settings` must give its certificates.
  explicit Redis(Words settings = {}, Host host = {}, bool tls = false);

  void Start();
  void Stop() { server_.reset(); }
  pid_t pid() const { return server_->pid(); }

  const std::string& port() const { return port_; }
  std::string Where() const { return host_.address + ":" + port_; }
  std::string Url() const { return "redis://" + Where(); }
  Result Cli(const Words& command) const;

 private:
  Words settings_;
  Host host_;
  bool tls_;
  std::string port_;
  std::optional<Command> server_;
};

class Postgres {
 public:
  explicit Postgres(Host host = {});
  ~Postgres() { Stop(); }
  Postgres(const Postgres&) = delete;
  Postgres& operator=(const Postgres&) = delete;

  void Start();
  void Stop();
  const Command& server() const { return *server_; }
  Words ServerCommand() const;

  std::string Conninfo() const;

  // The start of a command whose libpq connects to it.
  Words Environment() const;

  // One of its own programs, such as pgbench.
  static std::string Program(const std::string& name);
  Result Sql(const std::string& statement) const;

 private:
  Host host_;
  std::string port_;
  std::optional<Command> server_;
};

}  // namespace waitgraph::test
