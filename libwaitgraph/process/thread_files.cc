#include "libwaitgraph/process/thread_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "libwaitgraph/process/procfs.h"

namespace waitgraph {
namespace {

// The kernel writes the text anew for each read from the start. Null also if there may be more.
std::optional<std::string> ReadAtOnce(const UniqueFd& file) {
  std::array<char, 4096> text;
  const ssize_t size = file ? pread(file.get(), text.data(), text.size(), 0) : 0;
  if (size <= 0 || size == std::ssize(text)) return std::nullopt;
  return std::string(text.data(), static_cast<size_t>(size));
}

}  // namespace

std::optional<std::string> ThreadFiles::Read(pid_t pid, pid_t tid, std::string_view name) {
  // A file stays bound to its thread, whose id may have gone to another.
  if (const auto kept = kept_.find({pid, tid, name}); kept != kept_.end()) {
    if (std::optional<std::string> text = ReadAtOnce(kept->second)) return text;
    kept_.erase(kept);
  }
  const std::string path = fmt::format("/proc/{}/task/{}/{}", pid, tid, name);
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::optional<std::string> text = ReadAtOnce(file);
  if (!text) return ReadFile(path);
  if (kept_.size() < max_kept_) kept_.try_emplace({pid, tid, name}, std::move(file));
  return text;
}

std::optional<ThreadFacts> ThreadFiles::ReadThread(pid_t pid, pid_t tid) {
  const std::optional<std::string> status = Read(pid, tid, "status");
  if (!status) return std::nullopt;
  ThreadFacts thread = ParseThreadStatus(tid, *status);
  if (thread.state == RunState::kRunning || thread.state == RunState::kExited) return thread;
  const std::optional<std::string> call = Read(pid, tid, "syscall");
  const int error = errno;
  if (call) {
    ParseSystemCall(*call, thread);
  } else if (!MeansGone(error) || Read(pid, tid, "status")) {
    thread.call_error = error;
  }
  return thread;
}

}  // namespace waitgraph
