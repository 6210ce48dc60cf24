#include "interpose/core/monitor_starts.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

#include "interpose/core/monitor_board.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

std::string_view LastPartOf(const char* path) {
  if (path == nullptr) return {};
  const char* start = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') start = path + 1;
  }
  return {start, path};
}

// 0 if the kernel may not be asked: a remembered pid would be the parent's after a vfork.
uint32_t PidFromKernel() { return static_cast<uint32_t>(std::max(Sys(SYS_getpid), 0L)); }

// The monitor has another working directory. The path stays as it is if the whole does not fit.
std::string_view WithFolder(std::string_view path, std::span<char> buffer) {
  if (path.starts_with('/') || path.find('/') == std::string_view::npos) return path;
  const long size = Sys(SYS_getcwd, buffer.data(), buffer.size());
  if (size <= 0 || path.size() > buffer.size() - static_cast<size_t>(size)) return path;
  buffer[static_cast<size_t>(size) - 1] = '/';
  return {buffer.data(), std::ranges::copy(path, buffer.data() + size).out};
}

}  // namespace

protocol::StartKey AnnounceStart(const char* path, StartsIn where) {
  if (Board() == nullptr) return 0;
  const std::string_view name = LastPartOf(path);
  const protocol::StartKey key =
      protocol::KeyOfStart(where == StartsIn::kThisProcess ? PidFromKernel() : 0, name);
  char buffer[sizeof(protocol::Starts::paths[0])];
  return Board()->starts.Post(key, WithFolder({path, name.end()}, buffer)) ? key : 0;
}

void AnnounceSignal(int32_t pid) {
  if (pid > 0 && Board() != nullptr) Board()->starts.NoteSignalled(static_cast<uint32_t>(pid));
}

void TakeBackStart(protocol::StartKey key) {
  if (key != 0 && Board() != nullptr) Board()->starts.TakeBack(key);
}

protocol::StartKey OwnStartKey() {
  // The kernel's name comes first, since a loader that is run as a program rewrites AT_EXECFN.
  char name[protocol::kKeptNameSize + 1] = {};
  const bool has_name = Sys(SYS_prctl, PR_GET_NAME, name) == 0;
  return protocol::KeyOfStart(PidFromKernel(),
                              LastPartOf(has_name ? name : At<const char>(getauxval(AT_EXECFN))));
}

}  // namespace waitgraph::shim
