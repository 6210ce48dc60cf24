// The sparse memfds behind the ledger. Each is handed to the monitor once, and then mapped a chunk
// at a time with no descriptor, so that nothing the program gives up later can hide a chunk.
#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <cstdint>

namespace waitgraph::shim {

// A mapped part of a file.
struct FilePart {
  uint64_t base = 0;  // 0 if it could not be had.
  size_t size = 0;
  size_t rest = 0;  // Of the file, after it.
};

// The start of a new file, of `wanted` bytes if possible and at least `needed`. The caller closes
// `fd` if there is one.
FilePart MapNewFile(size_t needed, size_t wanted, int& fd);

FilePart MapNextPart(const FilePart& previous, size_t needed, size_t wanted);

// Lifts the soft limit on descriptors for a while. Only for
// a process that has one thread, so that the program cannot see it.
class SpareDescriptors {
 public:
  SpareDescriptors();
  ~SpareDescriptors();
  SpareDescriptors(const SpareDescriptors&) = delete;
  SpareDescriptors& operator=(const SpareDescriptors&) = delete;

 private:
  rlimit original_{};
  bool is_lifted_ = false;
};

}  // namespace waitgraph::shim
