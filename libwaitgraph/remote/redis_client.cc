#include "libwaitgraph/remote/redis_client.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstring>

#include "libwaitgraph/remote/openssl.h"

namespace waitgraph {
namespace {

constexpr timeval kTimeout{1, 0};  // For connecting, and for each read or write.
constexpr auto kLongestExchange = std::chrono::seconds(20);
constexpr size_t kMaxReceived = size_t{1} << 30;

const OpenSsl& Ssl() { return OpenSsl::Get(); }

RedisReply Convert(const redisReply& raw) {
  RedisReply reply{.is_error = raw.type == REDIS_REPLY_ERROR, .number = raw.integer};
  if (raw.str != nullptr) reply.text.assign(raw.str, raw.len);
  for (size_t i = 0; i < raw.elements; ++i) reply.elements.push_back(Convert(*raw.element[i]));
  return reply;
}

// The answer to HELLO is names and values in turn.
bool IsClusterMode(const RedisReply& hello) {
  for (size_t i = 0; i + 1 < hello.elements.size(); i += 2) {
    if (hello.elements[i].text == "mode") return hello.elements[i + 1].text == "cluster";
  }
  return false;
}

}  // namespace

// hiredis connects, and speaks the protocol. The bytes pass through here, because Debian 12's
// hiredis has no TLS.
class RedisClient::Connection {
  template <auto free>
  struct Deleter {
    void operator()(auto* pointer) const { free(pointer); }
  };

  static void FreeTls(SSL* tls) { Ssl().SSL_free(tls); }

 public:
  absl::Status Open(const RedisUrl& url) {
    context_.reset(redisConnectWithTimeout(url.host.c_str(), url.port, kTimeout));
    if (context_ == nullptr) return absl::UnavailableError("out of memory");
    if (context_->err != 0 || redisSetTimeout(context_.get(), kTimeout) != REDIS_OK) {
      return absl::UnavailableError(context_->errstr);
    }
    fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
    return url.uses_tls ? Secure(url) : absl::OkStatus();
  }

  absl::StatusOr<std::vector<RedisReply>> Exchange(const std::vector<RedisCommand>& commands) {
    const auto deadline = std::chrono::steady_clock::now() + kLongestExchange;
    if (!Send(Encode(commands))) return Failure();
    std::vector<RedisReply> replies;
    for (size_t received = 0; replies.size() < commands.size();) {
      void* raw = nullptr;
      if (redisReaderGetReply(context_->reader, &raw) != REDIS_OK) {
        return absl::UnavailableError("it does not answer as Redis does");
      }
      const std::unique_ptr<void, Deleter<freeReplyObject>> reply(raw);
      if (reply != nullptr) {
        replies.push_back(Convert(*static_cast<const redisReply*>(raw)));
        continue;
      }
      const size_t size = Receive();
      if (size == 0) return Failure();
      if ((received += size) > kMaxReceived || std::chrono::steady_clock::now() > deadline) {
        return absl::UnavailableError("its answer is too long or too slow");
      }
    }
    return replies;
  }

 private:
  static std::string Encode(const std::vector<RedisCommand>& commands) {
    std::string bytes;
    for (const RedisCommand& command : commands) {
      std::vector<const char*> words;
      std::vector<size_t> sizes;
      for (const std::string& word : command) {
        words.push_back(word.data());
        sizes.push_back(word.size());
      }
      char* encoded = nullptr;
      const auto size = redisFormatCommandArgv(&encoded, static_cast<int>(words.size()),
                                               words.data(), sizes.data());
      if (size > 0) bytes.append(encoded, static_cast<size_t>(size));
      redisFreeCommand(encoded);
    }
    return bytes;
  }

  absl::Status Secure(const RedisUrl& url) {
    if (!Ssl().library.status().ok()) return Ssl().library.status();
    ClearErrors();
    const std::unique_ptr<SSL_CTX, decltype(Ssl().SSL_CTX_free)> settings(
        Ssl().SSL_CTX_new(Ssl().TLS_client_method()), Ssl().SSL_CTX_free);
    if (settings == nullptr) return Failure();
    Ssl().SSL_CTX_set_verify(settings.get(), SSL_VERIFY_PEER, nullptr);
    Ssl().SSL_CTX_set_default_passwd_cb(settings.get(),
                                        [](char*, int, int, void*) { return 0; });  // No prompt.
    const std::string& key = url.key_file.empty() ? url.certificate_file : url.key_file;
    const bool trusts =
        (url.ca_file.empty() ? Ssl().SSL_CTX_set_default_verify_paths(settings.get())
                             : Ssl().SSL_CTX_load_verify_locations(
                                   settings.get(), url.ca_file.c_str(), nullptr)) == 1;
    const bool identifies =
        url.certificate_file.empty() ||
        (Ssl().SSL_CTX_use_certificate_chain_file(settings.get(), url.certificate_file.c_str()) ==
             1 &&
         Ssl().SSL_CTX_use_PrivateKey_file(settings.get(), key.c_str(), SSL_FILETYPE_PEM) == 1);
    if (!trusts || !identifies)
      return absl::UnavailableError("a certificate or key file cannot be read");
    tls_.reset(Ssl().SSL_new(settings.get()));
    if (tls_ == nullptr) return Failure();
    const bool is_address = Ssl().X509_VERIFY_PARAM_set1_ip_asc(Ssl().SSL_get0_param(tls_.get()),
                                                                url.host.c_str()) == 1;
    const bool is_named = is_address || (Ssl().SSL_set1_host(tls_.get(), url.host.c_str()) == 1 &&
                                         Ssl().SSL_ctrl(tls_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME,
                                                        TLSEXT_NAMETYPE_host_name,
                                                        const_cast<char*>(url.host.c_str())) == 1);
    ClearErrors();
    return is_named && Ssl().SSL_set_fd(tls_.get(), context_->fd) == 1 &&
                   Ssl().SSL_connect(tls_.get()) == 1
               ? absl::OkStatus()
               : Failure();
  }

  bool Send(std::string_view bytes) {
    while (!bytes.empty()) {
      ClearErrors();
      const ssize_t size =
          tls_ != nullptr
              ? Ssl().SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
              : send(context_->fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size <= 0) return false;
      bytes.remove_prefix(static_cast<size_t>(size));
    }
    return true;
  }

  // Returns 0 on failure.
  size_t Receive() {
    std::array<char, 65536> buffer;
    ClearErrors();
    const ssize_t size = tls_ != nullptr ? Ssl().SSL_read(tls_.get(), buffer.data(), buffer.size())
                                         : recv(context_->fd, buffer.data(), buffer.size(), 0);
    if (size <= 0) return 0;
    redisReaderFeed(context_->reader, buffer.data(), static_cast<size_t>(size));
    return static_cast<size_t>(size);
  }

  void ClearErrors() const {
    if (tls_ != nullptr) Ssl().ERR_clear_error();
    errno = 0;
  }

  absl::Status Failure() const {
    const int error = errno;
    if (tls_ != nullptr) {
      if (const long result = Ssl().SSL_get_verify_result(tls_.get()); result != X509_V_OK) {
        return absl::UnavailableError(std::string("TLS: ") +
                                      Ssl().X509_verify_cert_error_string(result));
      }
      if (const char* reason = Ssl().ERR_reason_error_string(Ssl().ERR_peek_error())) {
        return absl::UnavailableError(std::string("TLS: ") + reason);
      }
    }
    if (error == EAGAIN) return absl::UnavailableError("no answer within a second");
    return absl::UnavailableError(error == 0 ? "it closed the connection" : std::strerror(error));
  }

  std::unique_ptr<redisContext, Deleter<redisFree>> context_;
  std::unique_ptr<SSL, Deleter<FreeTls>> tls_;
};

absl::Status RefusalIn(const RedisReply& reply) {
  if (!reply.is_error) return absl::OkStatus();
  std::string advice;
  if (reply.text.starts_with("NOAUTH")) advice = "; give a password in the URL or in REDISCLI_AUTH";
  if (reply.text.starts_with("NOPERM"))
    advice = "; grant ~waitgraph:* with +set to publish, and +scan +pttl +getrange to read";
  return absl::PermissionDeniedError(reply.text + advice);
}

RedisClient::RedisClient(RedisUrl url) : url_(std::move(url)) {}
RedisClient::~RedisClient() = default;

absl::Status RedisClient::Connect() {
  auto connection = std::make_unique<Connection>();
  if (absl::Status status = connection->Open(url_); !status.ok()) return status;
  std::vector<RedisCommand> greeting;
  if (!url_.password.empty()) {
    greeting.push_back(url_.user.empty() ? RedisCommand{"AUTH", url_.password}
                                         : RedisCommand{"AUTH", url_.user, url_.password});
  }
  if (url_.database != 0) greeting.push_back({"SELECT", std::to_string(url_.database)});
  greeting.push_back({"HELLO", "2"});  // It needs no right. Before Redis 6 it is unknown.
  auto replies = connection->Exchange(greeting);
  if (!replies.ok()) return replies.status();
  if (IsClusterMode(replies->back())) {
    return absl::FailedPreconditionError(
        "it is a node of a Redis Cluster, which waitgraph does not support; use a single server");
  }
  replies->pop_back();
  for (const RedisReply& reply : *replies) {
    // A server that does not know a command repeats its arguments.
    if (reply.is_error)
      return absl::PermissionDeniedError(absl::StrReplaceAll(reply.text, {{url_.password, "***"}}));
  }
  connection_ = std::move(connection);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RedisReply>> RedisClient::Run(
    const std::vector<RedisCommand>& commands) {
  if (connection_ == nullptr) {
    if (const absl::Status status = Connect(); !status.ok()) return status;
  }
  auto replies = connection_->Exchange(commands);
  if (!replies.ok()) connection_ = nullptr;
  return replies;
}

}  // namespace waitgraph
