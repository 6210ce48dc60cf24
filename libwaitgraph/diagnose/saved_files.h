// Reads the files that a user names. An error starts with the file's path.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/model/report.h"
#include "libwaitgraph/process/core_file.h"

namespace waitgraph {

absl::StatusOr<Report> ReadSavedReport(const std::string& path);
absl::StatusOr<std::vector<Suppression>> ReadSuppressions(const std::string& path);

// Saved reports and cores. Several are merged.
absl::StatusOr<Report> OpenSavedFiles(const std::vector<std::string>& paths,
                                      const CoreOptions& core, const ResolveOptions& resolve);

}  // namespace waitgraph
