// A connection to Redis that comes back by itself, and on which nothing takes long.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "libwaitgraph/remote/redis_url.h"

namespace waitgraph {

using RedisCommand = std::vector<std::string>;

struct RedisReply {
  bool is_error = false;
  std::string text;
  int64_t number = 0;
  std::vector<RedisReply> elements;
};

// Fine unless the reply is an error.
absl::Status RefusalIn(const RedisReply& reply);

class RedisClient {
 public:
  explicit RedisClient(RedisUrl url);
  ~RedisClient();

  // Sends them together, connecting first if need be. The error is a reason, such as "Connection
  // refused", with no password in it. A command that Redis refuses is only a reply.
  absl::StatusOr<std::vector<RedisReply>> Run(const std::vector<RedisCommand>& commands);

  const RedisUrl& url() const { return url_; }

 private:
  class Connection;

  absl::Status Connect();

  RedisUrl url_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace waitgraph
