#include "libwaitgraph/diagnose/saved_files.h"

#include <fmt/format.h>

#include <cstring>

#include "libwaitgraph/analysis/merge_saved.h"
#include "libwaitgraph/diagnose/missing_names.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/triage.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph {
namespace {

absl::Status About(const std::string& path, const absl::Status& error) {
  return absl::InvalidArgumentError(path + " " + std::string(error.message()));
}

template <typename Parse>
auto ParseFile(const std::string& path, size_t max_size, std::string_view wanted, Parse parse)
    -> decltype(parse("")) {
  const std::optional<std::string> text = ReadFile(path, max_size);
  if (!text) {
    const std::string reason =
        errno == EFBIG ? fmt::format("it is over {} MiB", max_size >> 20) : std::strerror(errno);
    return absl::NotFoundError(
        fmt::format("{} cannot be read ({}); give {}", path, reason, wanted));
  }
  auto parsed = parse(*text);
  if (!parsed.ok()) return About(path, parsed.status());
  return parsed;
}

absl::StatusOr<Report> DumpCore(const std::string& path, const CoreOptions& options,
                                const ResolveOptions& resolve) {
  absl::StatusOr<std::unique_ptr<CoreProcess>> core = OpenCore(path, options);
  if (!core.ok()) return About(path, core.status());
  const std::shared_ptr<Target> target = Target::OfCore(*std::move(core));
  if (absl::IsUnimplemented(target->ledger_problem))
    return About(path + " cannot be read:", target->ledger_problem);
  return Pipeline(resolve).Dump(CaptureForDump({target}, nullptr));
}

}  // namespace

absl::StatusOr<Report> ReadSavedReport(const std::string& path) {
  return ParseFile(path, kMaxReportSize,
                   "a report saved with -o FILE.json or, to show, a core file", ParseJsonReport);
}

absl::StatusOr<std::vector<Suppression>> ReadSuppressions(const std::string& path) {
  return ParseFile(path, kMaxSuppressionFileSize, "a text file with lines of KIND:PATTERN",
                   ParseSuppressions);
}

absl::StatusOr<Report> OpenSavedFiles(const std::vector<std::string>& paths,
                                      const CoreOptions& core, const ResolveOptions& resolve) {
  std::vector<Report> reports;
  for (const std::string& path : paths) {
    const bool is_core = IsElfFile(path);
    absl::StatusOr<Report> report = is_core ? DumpCore(path, core, resolve) : ReadSavedReport(path);
    if (!report.ok()) return report;
    if (!is_core) AddMissingNames(*report, core, resolve);
    reports.push_back(*std::move(report));
  }
  // A single report is shown as it was saved, even by a release with other rules.
  if (reports.size() == 1) return std::move(reports.front());
  Report merged = MergeSaved(std::move(reports));
  Conclude(merged);
  return merged;
}

}  // namespace waitgraph
