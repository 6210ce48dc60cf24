// Which of some processes have which files open.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/process/descriptors.h"

namespace waitgraph {

class OpenFiles {
 public:
  OpenFiles(Descriptors& descriptors, const std::vector<pid_t>& pids);

  std::vector<Descriptor> Named(const std::string& name) const;

  // Those that have a path.
  std::vector<Descriptor> OnDisk() const;

  std::vector<Descriptor> Sockets() const;

  bool WasRead(pid_t pid) const { return read_.contains(pid); }
  bool HasUnread() const { return has_unread_; }

 private:
  std::multimap<std::string, Descriptor> files_;
  std::set<pid_t> read_;
  bool has_unread_ = false;
};

}  // namespace waitgraph
