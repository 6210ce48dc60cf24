#include "libwaitgraph/monitor/listener.h"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace waitgraph {
namespace {

// Strangers can connect, and must not use up the monitor's descriptors or time.
constexpr size_t kMaxSilent = 256;
constexpr size_t kMaxAcceptsAtOnce = 8192;

std::string RandomHex(size_t size) {
  std::vector<uint8_t> bytes(size / 2);
  if (getentropy(bytes.data(), bytes.size()) != 0) return "";
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

enum class Outcome { kNothingYet, kRejected, kReceived };

Outcome Receive(int connection, std::string_view secret, Call& call) {
  protocol::Message message{};
  iovec data{&message, sizeof(message)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t size = recvmsg(connection, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return errno == EAGAIN ? Outcome::kNothingYet : Outcome::kRejected;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header);
      rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
    call.chunk = UniqueFd(fd);
  }
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  int difference = 0;  // Compared whole, so that the time taken says nothing.
  for (size_t i = 0; i < secret.size(); ++i) difference |= message.secret[i] ^ secret[i];
  if (size != sizeof(message) || difference != 0 ||
      getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 || peer.pid <= 0) {
    return Outcome::kRejected;
  }
  call.request = message.request;
  call.pid = peer.pid;
  return Outcome::kReceived;
}

}  // namespace

void Call::Reply(bool answer) const {
  const char byte = answer ? 1 : 0;
  send(connection.get(), &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

absl::StatusOr<Listener> Listener::Create() {
  constexpr std::string_view kPrefix = "waitgraph-";
  Listener listener;
  listener.name_ = std::string(kPrefix) + RandomHex(protocol::kSocketNameSize - kPrefix.size());
  listener.secret_ = RandomHex(protocol::kSecretSize);
  listener.socket_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // An abstract name leaves no file behind.
  sockaddr_un address{.sun_family = AF_UNIX};
  listener.name_.copy(address.sun_path + 1, protocol::kSocketNameSize);
  constexpr socklen_t kSize = offsetof(sockaddr_un, sun_path) + 1 + protocol::kSocketNameSize;
  if (listener.secret_.empty() || !listener.socket_ ||
      bind(listener.socket_.get(), reinterpret_cast<sockaddr*>(&address), kSize) != 0 ||
      listen(listener.socket_.get(), SOMAXCONN) != 0) {
    return absl::UnavailableError(fmt::format(
        "cannot open the monitor's socket ({}); check the limit on descriptors, and that the "
        "sandbox allows Unix sockets",
        std::strerror(errno)));
  }
  return listener;
}

std::string Listener::Advertisement(pid_t first_pid) const {
  return fmt::format("{}:{}:{}:{}", name_, secret_, geteuid(), first_pid);
}

std::vector<int> Listener::Descriptors() const {
  std::vector<int> descriptors{socket_.get()};
  for (const UniqueFd& connection : silent_) descriptors.push_back(connection.get());
  return descriptors;
}

std::vector<Call> Listener::TakeCalls() {
  std::vector<Call> calls;
  const auto read = [&](UniqueFd connection) {
    Call call;
    const Outcome outcome = Receive(connection.get(), secret_, call);
    if (outcome == Outcome::kNothingYet) {
      if (silent_.size() == kMaxSilent) silent_.erase(silent_.begin());
      silent_.push_back(std::move(connection));
    } else if (outcome == Outcome::kReceived) {
      if (call.request != protocol::Request::kChunk) call.connection = std::move(connection);
      calls.push_back(std::move(call));
    }
  };
  for (UniqueFd& connection : std::exchange(silent_, {})) read(std::move(connection));
  for (size_t i = 0; i < kMaxAcceptsAtOnce; ++i) {
    UniqueFd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) break;
    read(std::move(connection));
  }
  return calls;
}

}  // namespace waitgraph
