#include "interpose/core/monitor_link.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <string_view>
#include <utility>

#include "interpose/core/monitor_board.h"
#include "interpose/core/monitor_starts.h"
#include "interpose/platform/atomics.h"
#include "interpose/platform/sys.h"
#include "interpose/platform/task_state.h"

namespace waitgraph::shim {
namespace {

// Long enough to read the debug information of a large program.
constexpr int kReplyTimeoutMs = 15'000;
// For a monitor that lags so far that the kernel queues no more for it.
constexpr int kBacklogPatienceMs = 3000;

struct Link {
  bool configured;
  bool reachable;
  bool has_allowed_tracing;
  MonitorAddress address;
  protocol::StartKey start;  // Until the program's first ledger has been sent, or lost.
};

Link monitor_link;

// Once the monitor is gone, another user could listen on its name. In a user namespace, our own
// user has another number, and all that it does not map share one.
bool IsTrusted(uid_t listener) {
  constexpr uid_t kUnmapped = 65'534;
  return listener == monitor_link.address.uid ||
         (listener != kUnmapped && listener == Sys(SYS_geteuid));
}

// Returns a connected socket, or the negated error number.
long ConnectTo(std::string_view name, bool is_abstract) {
  const long fd = Sys(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return fd;
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  std::ranges::copy(name, address.sun_path + (is_abstract ? 1 : 0));
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  long result = Sys(SYS_connect, fd, &address, offsetof(sockaddr_un, sun_path) + 1 + name.size());
  if (result == 0) result = Sys(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
  if (result == 0 && !IsTrusted(peer.uid)) result = -EACCES;
  if (result != 0) {
    Sys(SYS_close, fd);
    return result;
  }
  // Yama lets only ancestors read a process's stacks. A preload's monitor is none, nor an orphan's.
  if (peer.pid > 0 && !monitor_link.has_allowed_tracing) {
    monitor_link.has_allowed_tracing = true;
    Sys(SYS_prctl, PR_SET_PTRACER, peer.pid, 0, 0, 0);
  }
  return fd;
}

long Connect() {
  if (!monitor_link.configured || IsMonitorGone() || !MayCall(SYS_close)) return -ENOTCONN;
  const long fd = ConnectTo({monitor_link.address.socket_name, protocol::kSocketNameSize}, true);
  // An abstract name belongs to one network namespace.
  if (fd != -ECONNREFUSED || Board() == nullptr) return fd;
  const std::string_view field(Board()->socket_path, sizeof(Board()->socket_path));
  const size_t size = field.find('\0');
  return size != 0 && size != field.npos ? ConnectTo({field.data(), size}, false) : fd;
}

long Send(long socket, protocol::Request request, int attached_fd) {
  protocol::Message message{};
  __builtin_memcpy(message.secret, monitor_link.address.secret, sizeof(message.secret));
  message.request = request;
  message.pid = OwnPid();
  if (Board() == nullptr) message.start = monitor_link.start;
  iovec data{&message, sizeof(message)};
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  if (attached_fd >= 0) {
    header.msg_control = control;
    header.msg_controllen = sizeof(control);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    __builtin_memcpy(CMSG_DATA(rights), &attached_fd, sizeof(int));
  }
  return Sys(SYS_sendmsg, socket, &header, MSG_NOSIGNAL);
}

// Returns the socket on which the request went out, or a negative number.
long Deliver(protocol::Request request, int attached_fd) {
  long socket = -1;
  const auto is_decided = [&] {
    socket = Connect();
    if (const long sent = socket >= 0 ? Send(socket, request, attached_fd) : 0; sent < 0) {
      Sys(SYS_close, socket);
      socket = sent;
    }
    const bool is_queue_full = socket == -EAGAIN || socket == -ETOOMANYREFS || socket == -EPIPE;
    return !is_queue_full ||
           (Board() != nullptr && Load(Board()->stalled_at) == Load(Board()->calls_taken) + 1);
  };
  // Without a board, each process of the tree would wait in its turn.
  if (!SleepUntil(is_decided, Board() != nullptr ? kBacklogPatienceMs : kBacklogPatienceMs / 30) &&
      Board() != nullptr) {
    Store(Board()->stalled_at, Load(Board()->calls_taken) + 1);
  }
  return socket;
}

bool Tell(protocol::Request request, int attached_fd) {
  const long socket = Deliver(request, attached_fd);
  if (socket >= 0) Sys(SYS_close, socket);
  return socket >= 0;
}

// A monitor that is stopped will not answer, however long it is given.
bool AwaitReply(long socket) {
  constexpr long kSliceMs = 100;
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  Sys(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
  for (long waited = 0; waited < kReplyTimeoutMs; waited += kSliceMs) {
    if (AwaitInput(socket, kSliceMs)) return true;
    if (StateOfTask(peer.pid) == 'T') break;
  }
  return false;
}

}  // namespace

void UseMonitor(const MonitorAddress& address) {
  monitor_link.address = address;
  monitor_link.configured = true;
  monitor_link.start = OwnStartKey();
  AttachBoard(address);
}

bool HasMonitor() { return Load(monitor_link.reachable); }

bool MaySendLedger() {
  constexpr long kCalls[] = {SYS_prlimit64, SYS_memfd_create, SYS_ftruncate, SYS_fcntl,
                             SYS_mmap,      SYS_socket,       SYS_connect,   SYS_getsockopt,
                             SYS_sendmsg,   SYS_close};
  return std::ranges::all_of(kCalls, MayCall);
}

void SendLedger(int fd) {
  using protocol::Loss;
  monitor_link.has_allowed_tracing = false;
  Store(monitor_link.reachable, fd >= 0 && Tell(protocol::Request::kChunk, fd));
  if (!HasMonitor()) {
    const Loss loss = !MaySendLedger() ? Loss::kSandboxed
                      : fd < 0         ? Loss::kNoLedger
                                       : Loss::kNotSent;
    if (!PostLoss(loss)) Tell(protocol::Request::kNoLedger, -1);
  }
  TakeBackStart(std::exchange(monitor_link.start, 0));
}

bool SendFile(int fd) { return !HasMonitor() || Tell(protocol::Request::kChunk, fd); }

std::optional<protocol::Reply> AskMonitor(protocol::Request request) {
  const bool may_listen = MayCall(SYS_ppoll) && MayCall(SYS_read);
  const long socket = may_listen ? Deliver(request, -1) : -1;
  if (socket < 0) {
    return request == protocol::Request::kFirstExits ? PostFirstExit(kReplyTimeoutMs)
                                                     : std::nullopt;
  }
  protocol::Reply reply{};
  const bool has_reply = AwaitReply(socket) && Sys(SYS_read, socket, &reply, 1) == 1;
  Sys(SYS_close, socket);
  return has_reply ? std::optional(reply) : std::nullopt;
}

bool AwaitInput(long fd, long timeout_ms) {
  pollfd watched{static_cast<int>(fd), POLLIN, 0};
  timespec left{timeout_ms / 1000, timeout_ms % 1000 * 1'000'000};  // The kernel counts it down.
  for (;;) {
    const long ready = Sys(SYS_ppoll, &watched, 1, &left, nullptr, 0);
    if (ready != -EINTR) return ready > 0;
  }
}

}  // namespace waitgraph::shim
