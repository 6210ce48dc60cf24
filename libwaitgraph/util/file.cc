#include "libwaitgraph/util/file.h"

#include <absl/strings/numbers.h>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include "libwaitgraph/util/text.h"

namespace waitgraph {

UniqueFd::~UniqueFd() {
  const int saved_errno = errno;
  if (fd_ >= 0) close(fd_);
  errno = saved_errno;
}

UniqueFd OpenRegularFile(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  return UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

std::optional<std::string> ReadFile(const std::string& path, size_t max_size) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  if (struct stat info{};
      fstat(fd.get(), &info) == 0 && static_cast<size_t>(info.st_size) > max_size) {
    errno = EFBIG;
    return std::nullopt;
  }
  std::string contents;
  std::array<char, 16'384> buffer;
  for (;;) {
    const ssize_t size = read(fd.get(), buffer.data(), buffer.size());
    if (size == 0) return contents;
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return std::nullopt;
    contents.append(buffer.data(), static_cast<size_t>(size));
    if (contents.size() > max_size) {
      errno = EFBIG;
      return std::nullopt;
    }
  }
}

std::optional<std::string> ReadLink(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), static_cast<size_t>(size));
}

bool WriteAll(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t size = write(fd, data.data(), data.size());
    if (size >= 0) {
      data.remove_prefix(static_cast<size_t>(size));
    } else if (errno == EAGAIN) {  // The program may have made a shared stderr non-blocking.
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::optional<std::vector<int>> ListNumbers(const std::string& directory) {
  const auto close_directory = [](DIR* stream) { closedir(stream); };
  const std::unique_ptr<DIR, decltype(close_directory)> stream(opendir(directory.c_str()));
  if (stream == nullptr) return std::nullopt;
  std::vector<int> numbers;
  while (const dirent* entry = readdir(stream.get())) {
    if (int number = 0; absl::SimpleAtoi(entry->d_name, &number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string FindInPath(const std::string& name) {
  const char* path = std::getenv("PATH");
  if (Contains(name, "/") || path == nullptr) return name;
  for (const std::string_view folder : Split(path, ":")) {
    std::string file = fmt::format("{}/{}", folder, name);
    if (access(file.c_str(), X_OK) == 0) return file;
  }
  return name;
}

}  // namespace waitgraph
