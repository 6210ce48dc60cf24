#include "libwaitgraph/process/live_descriptors.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/process/unseen_holders.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {

const std::string& LiveDescriptors::FolderOf(pid_t pid) {
  std::string& folder = folders_[pid];
  if (folder.empty()) folder = LiveTaskFolder(pid);
  return folder;
}

std::string LiveDescriptors::LinkOf(Descriptor descriptor) {
  return fmt::format("{}/fd/{}", FolderOf(descriptor.pid), descriptor.fd);
}

std::string LiveDescriptors::InfoOf(Descriptor descriptor) {
  const std::optional<std::string> info =
      ReadFile(fmt::format("{}/fdinfo/{}", FolderOf(descriptor.pid), descriptor.fd));
  const int error = errno;
  // The files of a process that is on its way out are root's.
  if (!info && (MeansFailure(error) || (!MeansGone(error) && !IsExiting(descriptor.pid))))
    NoteFailure({"fdinfo", error});
  return info.value_or("");
}

std::optional<std::map<int, std::string>> LiveDescriptors::List(pid_t pid) {
  const std::string folder = FolderOf(pid) + "/fd";
  const std::optional<std::vector<int>> numbers = ListNumbers(folder);
  const int error = errno;
  if (!numbers && MeansFailure(error)) NoteFailure({"fd", error});
  // One that has exited has nothing open, and its folder is root's.
  if (!numbers && !MeansGone(error) && !HasExited(pid)) return std::nullopt;
  std::map<int, std::string> names;
  for (const int fd : numbers.value_or(std::vector<int>())) {
    if (std::optional<std::string> name = NameOf({pid, fd})) {
      names.emplace(fd, *std::move(name));
    } else if (!MeansGone(errno) && errno != ENAMETOOLONG && !HasExited(pid)) {
      return std::nullopt;
    }
  }
  return names;
}

std::optional<std::string> LiveDescriptors::NameOf(Descriptor descriptor) {
  std::optional<std::string> name = ReadLink(LinkOf(descriptor));
  if (!name && MeansFailure(errno) && errno != ENAMETOOLONG) NoteFailure({"fd", errno});
  return name;
}

std::optional<LiveDescriptors::Inode> LiveDescriptors::InodeOf(Descriptor descriptor) {
  const auto [known, is_new] = inodes_.try_emplace({descriptor.pid, descriptor.fd});
  if (struct stat file{}; is_new && stat(LinkOf(descriptor).c_str(), &file) == 0)
    known->second = Inode(file.st_dev, file.st_ino);
  return known->second;
}

bool LiveDescriptors::IsSameFile(Descriptor one, Descriptor other) {
  const std::optional<Inode> inode = InodeOf(one);
  return inode && inode == InodeOf(other);
}

std::optional<Direction> LiveDescriptors::SoleDirectionOf(Descriptor descriptor) {
  const int flags = ParseNumber<int>(FieldOf(InfoOf(descriptor), "flags"), 8).value_or(O_RDWR);
  if ((flags & O_ACCMODE) == O_RDONLY) return Direction::kIn;
  if ((flags & O_ACCMODE) == O_WRONLY) return Direction::kOut;
  return std::nullopt;
}

// /proc/locks gives no process for an OFD lock, nor the children that inherited one.
std::vector<HeldFileLock> LiveDescriptors::LocksOf(Descriptor descriptor) {
  return ParseFileLocks(InfoOf(descriptor));
}

std::optional<SocketPeer> LiveDescriptors::PeerOf(pid_t pid, std::string_view socket) {
  const std::vector<std::string_view> parts = Split(socket, "[]");
  const auto inode = parts.size() == 2 ? ParseNumber<uint64_t>(parts[1]) : std::nullopt;
  std::optional<SocketPeer> peer = inode ? sockets_.Find(FolderOf(pid), *inode) : std::nullopt;
  if (!peer && sockets_.failure()) NoteFailure(*sockets_.failure());
  return peer;
}

bool LiveDescriptors::HasQueuedFiles(Descriptor socket) {
  return ParseNumber<int>(FieldOf(InfoOf(socket), "scm_fds")).value_or(0) > 0;
}

std::optional<pid_t> LiveDescriptors::MakerOf(Descriptor descriptor) {
  return FindMaker(descriptor.pid, LinkOf(descriptor));
}

std::optional<bool> LiveDescriptors::HasSocketTimeout(Descriptor descriptor, Direction direction) {
  const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, descriptor.pid, 0)));
  const UniqueFd copy(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), descriptor.fd, 0)));
  timeval timeout{};
  socklen_t size = sizeof(timeout);
  const int option = direction == Direction::kIn ? SO_RCVTIMEO : SO_SNDTIMEO;
  if (getsockopt(copy.get(), SOL_SOCKET, option, &timeout, &size) != 0) return std::nullopt;
  return timeout.tv_sec != 0 || timeout.tv_usec != 0;
}

}  // namespace waitgraph
