#include "libwaitgraph/monitor/listener.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "libwaitgraph/diagnose/missing_shim.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

// Strangers can connect, and must not use up the monitor's descriptors or time.
constexpr size_t kMaxSilent = 256;
constexpr size_t kMaxAcceptsAtOnce = 8192;
// Each has a mapping, of which a process may have 65,530.
constexpr size_t kMaxCollected = 16'384;
// A connection, and the file that comes over it.
constexpr size_t kSpareDescriptors = 2;

std::string RandomHex(size_t size) {
  std::vector<uint8_t> bytes(size / 2);
  if (getentropy(bytes.data(), bytes.size()) != 0) return "";
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// A name that starts with a zero is abstract. Empty, with the reason in errno, if it fails.
UniqueFd ListenOn(std::string_view name) {
  UniqueFd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) +
                                           name.copy(address.sun_path, sizeof(address.sun_path)));
  const bool is_listening = fd &&
                            bind(fd.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 &&
                            listen(fd.get(), SOMAXCONN) == 0;
  return is_listening ? std::move(fd) : UniqueFd();
}

// Also if that cannot be told.
bool HasInput(const UniqueFd& socket) {
  pollfd waiting{socket.get(), POLLIN, 0};
  return socket && poll(&waiting, 1, 0) != 0;
}

struct Received {
  int error = 0;
  bool is_genuine = false;
  protocol::Request request{};
  protocol::StartKey start = 0;
  pid_t pid = 0;
  UniqueFd file;
};

Received Receive(int connection, std::string_view secret) {
  protocol::Message message{};
  iovec data{&message, sizeof(message)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t size = recvmsg(connection, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return {.error = errno};
  Received received{.request = message.request, .start = message.start, .pid = message.pid};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header);
      rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
    received.file = UniqueFd(fd);
  }
  int difference = 0;  // Compared whole, so that the time taken says nothing.
  for (size_t i = 0; i < secret.size(); ++i) difference |= message.secret[i] ^ secret[i];
  received.is_genuine = size == sizeof(message) && difference == 0;
  return received;
}

bool AccountsFor(const BlindSpot& gap, const std::string& program) {
  switch (gap.kind) {
    case BlindSpotKind::kSandboxed:  // It speaks for the children too.
      return true;
    case BlindSpotKind::kStaticProgram:
    case BlindSpotKind::kPrivilegedProgram:
    case BlindSpotKind::kOtherLibc:
    case BlindSpotKind::kNoLedger:
    case BlindSpotKind::kMonitorNotReached:
      return protocol::KeyOfStart(0, gap.name) == protocol::KeyOfStart(0, program);
    default:
      return false;
  }
}

}  // namespace

void Call::Reply(protocol::Reply reply) const {
  if (board != nullptr) {
    board->reply = reply;
    std::atomic_ref(board->has_reply).store(1);
  } else {
    send(connection.get(), &reply, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

BlindSpot LostRecords(pid_t pid, int error) {
  return {.kind = BlindSpotKind::kLostRecords, .pid = pid, .detail = std::strerror(error)};
}

absl::StatusOr<Listener> Listener::Create() {
  constexpr std::string_view kPrefix = "waitgraph-";
  Listener listener;
  constexpr size_t kRandomPart = protocol::kSocketNameSize - kPrefix.size();
  if (const std::string random = RandomHex(kRandomPart + protocol::kSecretSize); !random.empty()) {
    listener.name_ = std::string(kPrefix) + random.substr(0, kRandomPart);
    listener.secret_ = random.substr(kRandomPart);
    // An abstract name leaves no file behind.
    listener.socket_ = ListenOn('\0' + listener.name_);
  }
  if (!listener.socket_) {
    return absl::UnavailableError(fmt::format(
        "cannot open the monitor's socket ({}); check the limit on descriptors, and that the "
        "sandbox allows Unix sockets",
        std::strerror(errno)));
  }
  // Nor does one that is unlinked at once, and reached through our descriptor of it.
  const std::string file = P_tmpdir "/" + listener.name_;
  listener.path_socket_ = ListenOn(file);
  if (listener.path_socket_) listener.path_ = UniqueFd(open(file.c_str(), O_PATH | O_CLOEXEC));
  unlink(file.c_str());
  listener.board_ = SharedBoard(
      listener.secret_,
      listener.path_ ? fmt::format("/proc/{}/fd/{}", getpid(), listener.path_.get()) : "");
  return listener;
}

std::string Listener::Advertisement(pid_t first_pid) const {
  const uint64_t filters = protocol::CountFilters(ReadFile("/proc/self/status").value_or(""));
  return fmt::format("{}:{}:{}:{}:{}:{:0{}}:{:0{}}", name_, secret_, geteuid(), first_pid,
                     board_.id_plus_one(), filters, protocol::kFilterFieldWidth, 0,
                     protocol::kFilterFieldWidth);
}

std::vector<int> Listener::Descriptors() const {
  std::vector<int> descriptors;
  // A caller who cannot be let in would end every wait at once.
  if (!is_accept_failing_) descriptors = {socket_.get(), path_socket_.get()};
  for (const UniqueFd& connection : silent_) descriptors.push_back(connection.get());
  return descriptors;
}

// One gap for each reason is enough, however many processes it hits.
void Listener::NoteLoss(pid_t pid, int error) {
  if (std::ranges::find(noted_errors_, error) != noted_errors_.end()) return;
  noted_errors_.push_back(error);
  gaps_.push_back(LostRecords(pid, error));
}

void Listener::Read(UniqueFd connection) {
  if (HasInput(connection)) return Take(std::move(connection));
  silent_.push_back(std::move(connection));
  if (silent_.size() > kMaxSilent) DropOldestSilent();
}

void Listener::ReadSilent() {
  if (silent_.empty()) return;
  std::vector<pollfd> states;
  states.reserve(silent_.size());
  for (const UniqueFd& connection : silent_) states.push_back({connection.get(), POLLIN, 0});
  if (poll(states.data(), states.size(), 0) == 0) return;
  spares_.clear();
  for (UniqueFd& connection : std::exchange(silent_, {})) Read(std::move(connection));
}

void Listener::Take(UniqueFd connection) {
  const Received received = Receive(connection.get(), secret_);
  if (received.error != 0) return NoteLoss(0, received.error);
  if (!received.is_genuine) return;
  board_.TakeBackStart(received.start);
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    return NoteLoss(0, errno);
  }
  // gVisor gives whoever asks its own credentials.
  if (peer.pid == getpid() && received.pid != 0) peer.pid = received.pid;
  if (peer.pid <= 0) return NoteLoss(0, ESRCH);  // It is outside our PID namespace.
  Call call{.request = received.request, .pid = peer.pid};
  if (call.request == protocol::Request::kChunk) {
    if (!received.file) return NoteLoss(peer.pid, EMFILE);
    call.file = ChunkFile::Map(received.file.get());
    if (!call.file) return NoteLoss(peer.pid, errno);
  } else if (call.request == protocol::Request::kNoLedger) {
    gaps_.push_back({.kind = BlindSpotKind::kLedgerNotCreated, .name = "a process"});
  } else {
    call.connection = std::move(connection);
  }
  calls_.push_back(std::move(call));
}

// What its caller has sent by now can still be read. A later send fails, so the caller knows.
void Listener::DropOldestSilent() {
  UniqueFd oldest = std::move(silent_.front());
  silent_.erase(silent_.begin());
  shutdown(oldest.get(), SHUT_RD);
  Take(std::move(oldest));
}

void Listener::Accept(const UniqueFd& socket) {
  for (size_t i = 0; i < kMaxAcceptsAtOnce && calls_.size() < kMaxCollected; ++i) {
    if (!HasInput(socket)) return;
    spares_.clear();
    UniqueFd connection(accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection) {
      board_.CountCall();
      // What a process sent before an exec must come before what it sends after.
      if (&socket == &path_socket_) Accept(socket_);
      ReadSilent();
      Read(std::move(connection));
    } else if (errno == EAGAIN) {
      return;
    } else if (errno == EMFILE && !silent_.empty()) {
      DropOldestSilent();
    } else if (errno != EINTR && errno != ECONNABORTED) {
      is_accept_failing_ = true;
      return NoteLoss(0, errno);
    }
  }
}

void Listener::ReserveDescriptors() {
  while (socket_ && spares_.size() < kSpareDescriptors) {
    UniqueFd spare(fcntl(socket_.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!spare) return;
    spares_.push_back(std::move(spare));
  }
}

void Listener::Collect() {
  ReadSilent();
  is_accept_failing_ = false;
  Accept(socket_);
  Accept(path_socket_);
  ReserveDescriptors();
}

std::vector<Call> Listener::TakeCalls() {
  // Whatever the first process sent before it posted its exit must come first.
  protocol::Board* first_exit = board_.TakeFirstExit();
  std::vector<Call> calls = std::exchange(calls_, {});
  Collect();
  for (Call& call : std::exchange(calls_, {})) calls.push_back(std::move(call));
  if (first_exit != nullptr) {
    calls.push_back({.request = protocol::Request::kFirstExits, .board = first_exit});
  }
  std::stable_partition(calls.begin(), calls.end(), [](const Call& call) {
    return call.request != protocol::Request::kFirstExits;
  });
  return calls;
}

void Listener::NoteUnrecordedStarts(Reporter& reporter, bool stays) {
  constexpr int kPatienceMs = 100;
  constexpr size_t kMaxNames = 16;
  for (int i = 0; stays && i < kPatienceMs && !board_.UnansweredStarts().empty(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    Collect();
  }
  size_t count = 0;
  for (const auto& [path, was_signalled] : board_.UnansweredStarts()) {
    const std::string name(BaseName(path));
    const auto accounts_for_it = [&](const BlindSpot& known) { return AccountsFor(known, name); };
    if (std::ranges::any_of(reporter.Merged().snapshot.blind_spots, accounts_for_it)) continue;
    const BlindSpot gap = ExplainMissingShim(FindInPath(path), name);
    if (was_signalled && gap.kind == BlindSpotKind::kNoLedger) continue;
    reporter.Note(gap, /*printed=*/false);
    if (++count == kMaxNames) break;
  }
}

std::vector<BlindSpot> Listener::TakeGaps() {
  for (BlindSpot& loss : board_.TakeLosses()) gaps_.push_back(std::move(loss));
  return std::exchange(gaps_, {});
}

}  // namespace waitgraph
