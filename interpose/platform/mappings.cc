#include "interpose/platform/mappings.h"

#include <fcntl.h>

#include "interpose/platform/sys.h"

namespace waitgraph::shim {
namespace {

// Takes lines such as "7f00-7f10 rw-s ..." a letter at a time.
class MapsLine {
 public:
  Sharing Take(char letter, uint64_t address) {
    if (letter == '\n') {
      *this = {};
    } else if (field_ < 2 && (letter == '-' || letter == ' ')) {
      ++field_;
    } else if (field_ < 2) {
      range_[field_] =
          range_[field_] * 16 + AsWord(letter <= '9' ? letter - '0' : letter - 'a' + 10);
    } else if (address >= range_[0] && address < range_[1] && (letter == 's' || letter == 'p')) {
      return letter == 's' ? Sharing::kShared : Sharing::kPrivate;
    }
    return Sharing::kUnknown;
  }

 private:
  size_t field_ = 0;
  uint64_t range_[2] = {};
};

}  // namespace

Sharing SharingOf(uint64_t address) {
  const long fd = Sys(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return Sharing::kUnknown;
  Sharing sharing = Sharing::kUnknown;
  MapsLine line;
  char text[512] = {};
  long size = 0;
  while (sharing == Sharing::kUnknown && (size = Sys(SYS_read, fd, text, sizeof(text))) > 0) {
    for (long i = 0; i < size && sharing == Sharing::kUnknown; ++i) {
      sharing = line.Take(text[i], address);
    }
  }
  Sys(SYS_close, fd);
  return sharing;
}

}  // namespace waitgraph::shim
