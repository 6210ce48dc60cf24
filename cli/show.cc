#include <fmt/format.h>

#include <cstring>

#include "cli/commands.h"
#include "cli/common.h"
#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/analysis/services.h"
#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::cli {
namespace {

constexpr size_t kMaxReportSize = size_t{512} << 20;

absl::StatusOr<Report> Load(const std::string& path, const ShowOptions& options) {
  if (IsElfFile(path)) {
    const absl::StatusOr<std::shared_ptr<Target>> core = OpenCore(path, options.core);
    if (!core.ok()) return core.status();
    return AnalyzeDump(Resolve(BuildCapture({*core}, {.history = true, .objects = true}),
                               {.runtime_lines = options.common.render.all_frames}));
  }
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
    std::vector<Report> reports;
    for (const std::string& path : options.files) {
      absl::StatusOr<Report> report = Load(path, options);
      if (!report.ok()) {
        return absl::InvalidArgumentError(path + " " + std::string(report.status().message()));
      }
      reports.push_back(*std::move(report));
    }
    // A single report is shown as it was saved, even by a release with other rules.
    return reports.size() == 1 ? std::move(reports.front()) : MergeSaved(std::move(reports));
  });
}

}  // namespace waitgraph::cli
