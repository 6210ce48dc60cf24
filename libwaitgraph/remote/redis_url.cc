#include "libwaitgraph/remote/redis_url.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size()
                          ? ParseNumber<uint8_t>(text.substr(i + 1, 2), 16)
                          : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

// Cuts `text` at `position`, and returns what followed it.
std::optional<std::string_view> CutAt(std::string_view& text, size_t position) {
  if (position == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, position)).substr(position + 1);
}

bool ParseFiles(std::string_view query, RedisUrl& url) {
  for (std::string_view name : Split(query, "&")) {
    const std::optional<std::string_view> path = CutAt(name, name.find('='));
    std::string* file = name == "cacert" ? &url.ca_file
                        : name == "cert" ? &url.certificate_file
                        : name == "key"  ? &url.key_file
                                         : nullptr;
    if (file == nullptr || !path || !url.uses_tls) return false;
    std::error_code ignored;
    *file = std::filesystem::absolute(PercentDecoded(*path), ignored);
  }
  return true;
}

bool ParseServer(std::string_view text, RedisUrl& url) {
  if (!ParseFiles(CutAt(text, text.find('?')).value_or(""), url)) return false;
  const std::string_view path = CutAt(text, text.find('/')).value_or("");
  const auto database = ParseNumber<uint32_t>(path.empty() ? "0" : path);
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  const auto port = ParseNumber<uint16_t>(CutAt(text, colon).value_or("6379"));
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  url.host = text;
  url.port = port.value_or(0);
  url.database = database.value_or(0);
  return database && url.port != 0 && !text.empty();
}

}  // namespace

std::string RedisUrl::Where() const {
  return Contains(host, ":") ? fmt::format("[{}]:{}", host, port)
                             : fmt::format("{}:{}", host, port);
}

absl::StatusOr<RedisUrl> ParseRedisUrl(std::string_view text) {
  RedisUrl url{.uses_tls = text.starts_with("rediss://")};
  const bool has_scheme = url.uses_tls || text.starts_with("redis://");
  if (has_scheme) text.remove_prefix(text.find("//") + 2);
  if (const std::optional<std::string_view> server = CutAt(text, text.rfind('@'))) {
    // As for redis-cli, a lone word is the password.
    const std::optional<std::string_view> password = CutAt(text, text.find(':'));
    url.password = PercentDecoded(password.value_or(text));
    if (password) url.user = PercentDecoded(text);
    text = *server;
  }
  if (const char* password = std::getenv("REDISCLI_AUTH");
      password != nullptr && url.password.empty()) {
    url.password = password;
  }
  if (has_scheme && ParseServer(text, url)) return url;
  return absl::InvalidArgumentError(
      "that is not a Redis URL; write redis://[:PASSWORD@]HOST[:PORT][/DATABASE], or for TLS "
      "rediss:// with any of ?cacert=FILE&cert=FILE&key=FILE");
}

}  // namespace waitgraph
