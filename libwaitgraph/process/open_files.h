// Which processes have which files open.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace waitgraph {

struct OpenFile {
  pid_t pid = 0;
  int fd = 0;
  std::string folder;  // The process's, in /proc.

  std::string Link() const;
  std::string Info() const;  // Its fdinfo.
};

class OpenFiles {
 public:
  explicit OpenFiles(const std::vector<pid_t>& pids);

  // `name` is what the descriptor's link reads: a path, "pipe:[12]" or "socket:[34]".
  std::vector<OpenFile> Named(const std::string& name) const;

  // Those that have a path.
  std::vector<OpenFile> OnDisk() const;

  bool WasDenied(pid_t pid) const;

 private:
  std::multimap<std::string, OpenFile> files_;
  std::vector<pid_t> denied_;
};

}  // namespace waitgraph
