#include "libwaitgraph/process/open_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {

std::string OpenFile::Link() const { return fmt::format("{}/fd/{}", folder, fd); }

std::string OpenFile::Info() const {
  return ReadFile(fmt::format("{}/fdinfo/{}", folder, fd)).value_or("");
}

OpenFiles::OpenFiles(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) {
    const std::string folder = LiveTaskFolder(pid);
    const std::optional<std::vector<int>> descriptors = ListNumbers(folder + "/fd");
    if (!descriptors && errno == EACCES) denied_.push_back(pid);
    for (const int fd : descriptors.value_or(std::vector<int>())) {
      OpenFile file{pid, fd, folder};
      if (std::optional<std::string> name = ReadLink(file.Link()))
        files_.emplace(*std::move(name), std::move(file));
    }
  }
}

std::vector<OpenFile> OpenFiles::Named(const std::string& name) const {
  std::vector<OpenFile> named;
  for (auto [file, end] = files_.equal_range(name); file != end; ++file)
    named.push_back(file->second);
  return named;
}

std::vector<OpenFile> OpenFiles::OnDisk() const {
  std::vector<OpenFile> on_disk;
  for (const auto& [name, file] : files_) {
    if (name.starts_with('/')) on_disk.push_back(file);
  }
  return on_disk;
}

bool OpenFiles::WasDenied(pid_t pid) const {
  return std::ranges::find(denied_, pid) != denied_.end();
}

}  // namespace waitgraph
