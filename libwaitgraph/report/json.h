// The saved report. docs/report-format.md describes it.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

inline constexpr int kReportFormatVersion = 1;
inline constexpr size_t kMaxReportSize = size_t{512} << 20;

std::string RenderJson(const Report& report);

// The same on one line, and without the fields that are at their defaults.
std::string RenderCompactJson(const Report& report);

// The finding's fields, and the snapshot that its ids refer to.
std::string RenderFindingJson(const Snapshot& snapshot, const Finding& finding);

// Every id in the result is in range, and a value from a later release gets a blind spot. An error
// says what is wrong, and what to try.
absl::StatusOr<Report> ParseJsonReport(std::string_view text);

}  // namespace waitgraph
