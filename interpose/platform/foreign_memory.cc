#include "interpose/platform/foreign_memory.h"

#include <sys/uio.h>

#include <cerrno>

#include "interpose/platform/sys.h"

namespace waitgraph::shim {

Copied CopySafely(void* to, uint64_t from, size_t size) {
  const iovec local{to, size};
  const iovec remote{At<void>(from), size};
  // The process's id names no memory once the main thread has exited.
  const long copied = Sys(SYS_process_vm_readv, OwnTid(), &local, 1, &remote, 1, 0);
  if (AsWord(copied) == size) return Copied::kAll;
  return copied >= 0 || copied == -EFAULT ? Copied::kUnreadable : Copied::kRefused;
}

unsigned char ForeignMemory::ByteAt(uint64_t address) {
  const uint64_t start = address / kLineSize * kLineSize;
  if (start != line_start_ && !has_failed()) {
    result_ = CopySafely(line_, start, kLineSize);
    line_start_ = start;
  }
  return has_failed() ? 0 : line_[address - start];
}

}  // namespace waitgraph::shim
