#include "libwaitgraph/process/socket_peers.h"

#include <fmt/format.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sys/socket.h>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

std::string SocketName(uint64_t inode) { return fmt::format("socket:[{}]", inode); }

// /proc has no peers of Unix sockets. This finds only those of our own network namespace.
std::optional<SocketPeer> FindUnixPeer(uint64_t inode, std::optional<FailedRead>& failure) {
  const struct {
    nlmsghdr header;
    unix_diag_req query;
  } request{{.nlmsg_len = sizeof(request),
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = AF_UNIX,
             .udiag_states = ~0U,
             .udiag_ino = static_cast<uint32_t>(inode),
             .udiag_show = UDIAG_SHOW_PEER,
             .udiag_cookie = {~0U, ~0U}}};
  // The one attribute that was asked for comes first.
  struct {
    nlmsghdr header;
    unix_diag_msg socket;
    rtattr attribute;
    uint32_t peer;
  } reply{};
  const UniqueFd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const bool has_asked = kernel && send(kernel.get(), &request, sizeof(request), 0) >= 0;
  const ssize_t size = has_asked ? recv(kernel.get(), &reply, sizeof(reply), MSG_DONTWAIT) : -1;
  if (size < 0) failure = {"net/unix", errno};
  if (size != sizeof(reply) || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      reply.attribute.rta_type != UNIX_DIAG_PEER || reply.socket.udiag_type == SOCK_DGRAM ||
      reply.peer == 0) {
    return std::nullopt;
  }
  return SocketPeer{SocketName(reply.peer)};
}

// An IPv6 socket shows an IPv4 address with this in front.
std::string_view PlainAddress(std::string_view address) {
  constexpr std::string_view kMapped = "0000000000000000FFFF0000";
  return address.substr(address.starts_with(kMapped) ? kMapped.size() : 0);
}

std::map<uint64_t, SocketPeer> ParseTcpPeers(std::string_view table) {
  struct Socket {
    uint64_t inode;
    bool has_unsent_data;
  };
  std::map<std::pair<std::string_view, std::string_view>, Socket> by_ends;
  for (const std::string_view line : Lines(table)) {
    const std::vector<std::string_view> words = Words(line);
    const uint64_t inode = words.size() > 9 ? ParseNumber<uint64_t>(words[9]).value_or(0) : 0;
    if (inode == 0) continue;
    by_ends[{PlainAddress(words[1]), PlainAddress(words[2])}] = {
        inode, !words[4].starts_with("00000000:")};
  }
  std::map<uint64_t, SocketPeer> peers;
  for (const auto& [ends, own] : by_ends) {
    const auto peer = by_ends.find({ends.second, ends.first});
    if (peer == by_ends.end()) continue;
    peers[own.inode] = {SocketName(peer->second.inode), peer->second.has_unsent_data};
  }
  return peers;
}

}  // namespace

std::string SocketPeers::ReadTable(const std::string& folder, const std::string& file) {
  const std::optional<std::string> table = ReadFile(fmt::format("{}/{}", folder, file));
  if (!table && !MeansGone(errno)) failure_ = {file, errno};
  return table.value_or("");
}

std::optional<SocketPeer> SocketPeers::Find(const std::string& folder, uint64_t inode) {
  if (std::optional<SocketPeer> peer = FindUnixPeer(inode, failure_)) return peer;
  const auto [table, is_new] = tcp_.try_emplace(ReadLink(folder + "/ns/net").value_or(folder));
  if (is_new)
    table->second = ParseTcpPeers(ReadTable(folder, "net/tcp") + ReadTable(folder, "net/tcp6"));
  const auto peer = table->second.find(inode);
  return peer != table->second.end() ? std::optional(peer->second) : std::nullopt;
}

}  // namespace waitgraph
