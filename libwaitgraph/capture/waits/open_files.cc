#include "libwaitgraph/capture/waits/open_files.h"

namespace waitgraph {

OpenFiles::OpenFiles(Descriptors& descriptors, const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) {
    if (std::optional<std::map<int, std::string>> names = descriptors.List(pid)) {
      for (auto& [fd, name] : *names) files_.emplace(std::move(name), Descriptor{pid, fd});
      read_.insert(pid);
    } else {
      has_unread_ = true;
    }
  }
}

std::vector<Descriptor> OpenFiles::Named(const std::string& name) const {
  std::vector<Descriptor> named;
  for (auto [file, end] = files_.equal_range(name); file != end; ++file)
    named.push_back(file->second);
  return named;
}

std::vector<Descriptor> OpenFiles::OnDisk() const {
  std::vector<Descriptor> on_disk;
  for (const auto& [name, file] : files_) {
    if (name.starts_with('/')) on_disk.push_back(file);
  }
  return on_disk;
}

std::vector<Descriptor> OpenFiles::Sockets() const {
  std::vector<Descriptor> sockets;
  for (const auto& [name, file] : files_) {
    if (IsSocketName(name)) sockets.push_back(file);
  }
  return sockets;
}

}  // namespace waitgraph
