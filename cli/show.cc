#include <fmt/format.h>

#include <cstring>

#include "cli/commands.h"
#include "cli/common.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {
namespace {

constexpr size_t kMaxReportSize = size_t{512} << 20;

absl::StatusOr<Report> Load(const std::string& path, const ShowOptions& /*options*/) {
  const std::optional<std::string> text = ReadFile(path, kMaxReportSize);
  if (!text) {
    return absl::NotFoundError(
        fmt::format("cannot be read ({}); give a core file, or a report saved with -o FILE.json",
                    std::strerror(errno)));
  }
  return ParseJsonReport(*text);
}

}  // namespace

int Show(const ShowOptions& options) {
  return Dump(options, [&]() -> absl::StatusOr<Report> {
    Report merged;
    for (const std::string& path : options.files) {
      absl::StatusOr<Report> report = Load(path, options);
      if (!report.ok()) {
        return absl::InvalidArgumentError(path + " " + std::string(report.status().message()));
      }
      Append(merged, *std::move(report));
    }
    // A single report is shown as it was saved, even by a release with other rules.
    if (options.files.size() > 1) Consolidate(merged);
    return merged;
  });
}

}  // namespace waitgraph::cli
