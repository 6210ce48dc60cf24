// What the shop's two services share: PostgreSQL, locks in Redis, and lines over TCP.
#pragma once

#include <arpa/inet.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <unistd.h>
#include <waitgraph/annotations.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

[[noreturn]] inline void Die(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(EXIT_FAILURE);
}

struct Endpoint {
  // The variable holds IPV4_ADDRESS:PORT.
  explicit Endpoint(const char* variable) {
    const std::string text = std::getenv(variable) != nullptr ? std::getenv(variable) : "";
    host = text.substr(0, text.find(':'));
    port = static_cast<uint16_t>(std::atoi(text.c_str() + text.find(':') + 1));
    ip.sin_port = htons(port);
    if (inet_pton(AF_INET, host.c_str(), &ip.sin_addr) != 1) {
      Die(std::string("set ") + variable + " to ADDRESS:PORT, or run scripts/shop");
    }
  }

  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&ip); }

  std::string host;
  uint16_t port = 0;
  sockaddr_in ip{.sin_family = AF_INET};
};

// It needs no annotation. PGHOST and its like say where the server is.
class Database {
 public:
  explicit Database(const std::string& service)
      : connection_(PQconnectdb(("application_name=" + service).c_str()), PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) Die(PQerrorMessage(connection_.get()));
  }

  bool Execute(const char* statement) {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection_.get(), statement),
                                                               PQclear);
    return PQresultStatus(result.get()) != PGRES_FATAL_ERROR;
  }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

class RedisLock {
 public:
  RedisLock(std::string name, std::string owner)
      : name_(std::move(name)), owner_(std::move(owner)) {
    const Endpoint server("SHOP_REDIS");
    redis_.reset(redisConnect(server.host.c_str(), server.port));
    const waitgraph::Claim wait = waitgraph::WaitForNamedLock(name_.c_str());
    while (!TryLock()) usleep(20'000);
    hold_ = waitgraph::HoldNamedLock(name_.c_str(), {.lease_ms = kLeaseMs});
  }

  ~RedisLock() {
    hold_.End();
    freeReplyObject(
        redisCommand(redis_.get(), "EVAL %s 1 %s %s",
                     "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end",
                     name_.c_str(), owner_.c_str()));
  }

 private:
  static constexpr int kLeaseMs = 60'000;

  bool TryLock() {
    auto* reply = static_cast<redisReply*>(
        redisCommand(redis_.get(), "SET %s %s NX PX %d", name_.c_str(), owner_.c_str(), kLeaseMs));
    if (reply == nullptr) Die(std::string("Redis: ") + redis_->errstr);
    const bool is_taken = reply->type == REDIS_REPLY_STATUS;
    freeReplyObject(reply);
    return is_taken;
  }

  std::string name_;
  std::string owner_;
  std::unique_ptr<redisContext, decltype(&redisFree)> redis_{nullptr, redisFree};
  waitgraph::Claim hold_;
};

inline void WriteLine(int socket, const std::string& line) {
  dprintf(socket, "%s\n", line.c_str());
}

inline std::string ReadLine(int socket) {
  std::string line;
  for (char letter = 0; read(socket, &letter, 1) == 1 && letter != '\n';) line += letter;
  return line;
}
