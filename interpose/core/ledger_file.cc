#include "interpose/core/ledger_file.h"

#include <fcntl.h>

#include <algorithm>

#include "interpose/abi/ledger.h"
#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

constexpr size_t kFileSize = size_t{1} << 30;

// Sizing a memfd past the limit would kill the program with SIGXFSZ.
size_t AllowedFileSize() {
  rlimit limit{};
  if (Sys(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit) != 0) return 0;
  return std::min<size_t>(limit.rlim_cur, kFileSize) / kLargestPageSize * kLargestPageSize;
}

size_t PartSize(size_t needed, size_t wanted, size_t available) {
  return std::min(RoundUp(std::max(needed, wanted), kLargestPageSize), available);
}

}  // namespace

FilePart MapNewFile(size_t needed, size_t wanted, int& fd) {
  const size_t file_size = AllowedFileSize();
  const size_t size = PartSize(needed, wanted, file_size);
  if (size < needed || !MayCall(SYS_close)) return {};
  const long file = Sys(SYS_memfd_create, ledger::kChunkName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return {};
  long base = Sys(SYS_ftruncate, file, file_size);
  // The seal lets the monitor map the file with no fear of SIGBUS.
  if (base == 0) base = Sys(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  if (base == 0) base = Sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (base <= 0) {
    Sys(SYS_close, file);
    return {};
  }
  fd = static_cast<int>(file);
  return {AsWord(base), size, file_size - size};
}

// With an old size of 0, mremap maps the same file once more, from that page on.
FilePart MapNextPart(const FilePart& previous, size_t needed, size_t wanted) {
  const size_t size = PartSize(needed, wanted, previous.rest);
  if (size < needed) return {};
  const long start = Sys(SYS_mremap, previous.base + previous.size - kLargestPageSize, 0,
                         kLargestPageSize + size, MREMAP_MAYMOVE);
  if (start <= 0) return {};
  Sys(SYS_munmap, start, kLargestPageSize);
  return {AsWord(start) + kLargestPageSize, size, previous.rest - size};
}

SpareDescriptors::SpareDescriptors() {
  if (Sys(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &original_) != 0) return;
  const rlimit lifted{original_.rlim_max, original_.rlim_max};
  is_lifted_ = original_.rlim_cur < lifted.rlim_cur &&
               Sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &lifted, nullptr) == 0;
}

SpareDescriptors::~SpareDescriptors() {
  if (is_lifted_) Sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &original_, nullptr);
}

}  // namespace waitgraph::shim
