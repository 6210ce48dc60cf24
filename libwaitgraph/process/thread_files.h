// Reads what /proc says of a thread. Opening a file there takes longer than reading it, so one who
// reads the same threads again and again can keep their files open.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "libwaitgraph/process/process_view.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {

class ThreadFiles {
 public:
  // With no descriptors to keep, any thread may call it.
  explicit ThreadFiles(size_t descriptors) : max_kept_(descriptors) {}

  // Null, with errno set, if its status cannot be read.
  std::optional<ThreadFacts> ReadThread(pid_t pid, pid_t tid);

 private:
  std::optional<std::string> Read(pid_t pid, pid_t tid, std::string_view name);

  size_t max_kept_;
  std::map<std::tuple<pid_t, pid_t, std::string_view>, UniqueFd> kept_;
};

}  // namespace waitgraph
