#include "cli/shim_path.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/own_process.h"
#include "interpose/abi/protocol.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {

absl::StatusOr<std::string> FindShim() {
  const std::filesystem::path own = ReadLink("/proc/self/exe").value_or("");
  const std::string shim = (own.parent_path() / WAITGRAPH_SHIM_FROM_CLI).lexically_normal();
  if (access(shim.c_str(), R_OK) == 0) return shim;
  return absl::NotFoundError(fmt::format(
      "the shim is not at {}; install waitgraph again, and move it only as a whole", shim));
}

int PrintShimPath() {
  const absl::StatusOr<std::string> shim = FindShim();
  if (!shim.ok()) return Fail(shim.status());
  return WriteAll(STDOUT_FILENO, *shim + "\n") ? 0 : protocol::kFailureStatus;
}

}  // namespace waitgraph::cli
