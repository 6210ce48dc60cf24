#include "interpose/core/monitor_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <string_view>

#include "interpose/core/text.h"
#include "interpose/platform/atomics.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

// Long enough to read the debug information of a large program.
constexpr long kReplyTimeoutMs = 15'000;

struct Link {
  bool configured;
  bool reachable;
  bool has_allowed_tracing;
  uint32_t uid;
  uint32_t first_pid;
  char socket_name[protocol::kSocketNameSize];
  char secret[protocol::kSecretSize];
};

Link monitor_link;

bool TakeField(const char*& text, char* field, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    if (*text == '\0') return false;
    field[i] = *text++;
  }
  return *text++ == ':';
}

bool TakeNumber(const char*& text, uint32_t& number, char terminator) {
  number = 0;
  while (*text >= '0' && *text <= '9') number = number * 10 + static_cast<uint32_t>(*text++ - '0');
  return *text++ == terminator;
}

// Returns a connected socket, or a negative number.
long Connect() {
  if (!monitor_link.configured) return -1;
  const long fd = Sys(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return fd;
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  __builtin_memcpy(address.sun_path + 1, monitor_link.socket_name,
                   sizeof(monitor_link.socket_name));
  const size_t address_size =
      offsetof(sockaddr_un, sun_path) + 1 + sizeof(monitor_link.socket_name);
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  // Once the monitor is gone, another user could listen on its name.
  if (Sys(SYS_connect, fd, &address, address_size) != 0 ||
      Sys(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
      peer.uid != monitor_link.uid) {
    Sys(SYS_close, fd);
    return -1;
  }
  // Yama lets only ancestors read a process's stacks, and this monitor is none.
  if (monitor_link.first_pid != 0 && peer.pid > 0 && !monitor_link.has_allowed_tracing) {
    monitor_link.has_allowed_tracing = true;
    Sys(SYS_prctl, PR_SET_PTRACER, peer.pid, 0, 0, 0);
  }
  return fd;
}

bool Send(long socket, protocol::Request request, int attached_fd) {
  protocol::Message message{};
  __builtin_memcpy(message.secret, monitor_link.secret, sizeof(monitor_link.secret));
  message.request = request;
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
  return Sys(SYS_sendmsg, socket, &header, MSG_NOSIGNAL) > 0;
}

bool IsStopped(int32_t pid) {
  char path[32] = "/proc/";
  std::ranges::copy("/stat", WriteNumber(path + sizeof("/proc/") - 1, pid));
  const long fd = Sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  char text[64] = {};
  Sys(SYS_read, fd, text, sizeof(text) - 1);
  Sys(SYS_close, fd);
  const std::string_view stat = text;
  const size_t name_end = stat.rfind(')');
  return name_end != stat.npos && name_end + 2 < stat.size() && text[name_end + 2] == 'T';
}

// A monitor that is stopped will not answer, however long it is given.
bool AwaitReply(long socket) {
  constexpr long kSliceMs = 100;
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  Sys(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size);
  for (long waited = 0; waited < kReplyTimeoutMs; waited += kSliceMs) {
    if (AwaitInput(socket, kSliceMs)) return true;
    if (IsStopped(peer.pid)) break;
  }
  return false;
}

}  // namespace

bool UseMonitor(const char* address) {
  monitor_link.configured =
      TakeField(address, monitor_link.socket_name, sizeof(monitor_link.socket_name)) &&
      TakeField(address, monitor_link.secret, sizeof(monitor_link.secret)) &&
      TakeNumber(address, monitor_link.uid, ':') &&
      TakeNumber(address, monitor_link.first_pid, '\0');
  return monitor_link.configured;
}

bool HasMonitor() { return Load(monitor_link.reachable); }

bool IsFirstProcess() {
  return monitor_link.configured && monitor_link.first_pid == AsWord(OwnPid());
}

void SendChunk(int fd) {
  static int32_t sender_pid;
  if (const int32_t pid = OwnPid(); Load(sender_pid) != pid) {
    Store(sender_pid, pid);
    monitor_link.has_allowed_tracing = false;
  }
  const long socket = Connect();
  Store(monitor_link.reachable, socket >= 0 && Send(socket, protocol::Request::kChunk, fd));
  if (socket >= 0) Sys(SYS_close, socket);
}

int AskMonitor(protocol::Request request) {
  const long socket = Connect();
  if (socket < 0) return 0;
  unsigned char reply = 0;
  if (Send(socket, request, -1) && AwaitReply(socket)) {
    Sys(SYS_read, socket, &reply, 1);
  }
  Sys(SYS_close, socket);
  return reply;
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
