// Where a Redis server is, and how to get in.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace waitgraph {

struct RedisUrl {
  bool uses_tls = false;
  std::string user;
  std::string password;
  std::string host;
  uint16_t port = 6379;
  uint32_t database = 0;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;

  // Safe to show.
  std::string Where() const;
};

// redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?cacert=FILE&cert=FILE&key=FILE]
// Without a password there, REDISCLI_AUTH gives it. No error repeats any part of `text`.
absl::StatusOr<RedisUrl> ParseRedisUrl(std::string_view text);

}  // namespace waitgraph
