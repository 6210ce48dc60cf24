// Descriptors, mappings and whole files.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace waitgraph {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Opens only a regular file: a path from another process may name a pipe, which would block.
UniqueFd OpenRegularFile(const std::string& path);

// On failure these leave the reason in errno.
std::optional<std::string> ReadFile(const std::string& path, size_t max_size = SIZE_MAX);
std::optional<std::string> ReadLink(const std::string& path);
bool WriteAll(int fd, std::string_view data);

// The entries whose names are numbers, as in /proc, in rising order.
std::optional<std::vector<int>> ListNumbers(const std::string& directory);

// The file that running `name` would execute.
std::string FindInPath(const std::string& name);

}  // namespace waitgraph
