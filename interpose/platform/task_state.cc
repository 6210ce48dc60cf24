#include "interpose/platform/task_state.h"

#include <fcntl.h>

#include <algorithm>
#include <string_view>

#include "interpose/platform/sys.h"
#include "interpose/platform/text.h"

namespace waitgraph::shim {

char StateOfTask(int32_t id) {
  if (id <= 0 || !MayCall(SYS_close)) return 0;
  char path[32] = "/proc/";
  std::ranges::copy("/stat", WriteNumber(path + sizeof("/proc/") - 1, id));
  const long fd = Sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  char text[64] = {};
  Sys(SYS_read, fd, text, sizeof(text) - 1);
  Sys(SYS_close, fd);
  const std::string_view stat = text;
  const size_t name_end = stat.rfind(')');
  return name_end != stat.npos && name_end + 2 < stat.size() ? text[name_end + 2] : '\0';
}

}  // namespace waitgraph::shim
