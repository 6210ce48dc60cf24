// Which of some processes have which files open.
#pragma once

#include <map>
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

  bool WasDenied(pid_t pid) const;

 private:
  std::multimap<std::string, Descriptor> files_;
  std::vector<pid_t> denied_;
};

}  // namespace waitgraph
