// The formats that a report can be written in. formats.cc has a row for each.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

class Rendering;

struct Format {
  absl::StatusOr<std::string> Render(const Report& report, const RenderOptions& options) const;

  std::string_view name;
  std::string_view extension;
  absl::StatusOr<std::string> (*write)(Rendering&);
  bool needs_a_program = false;
};

std::vector<std::string_view> FormatNames();
std::vector<std::string_view> FormatExtensions();

// These also fail if the format's program is missing, so that it shows before a long run.
absl::StatusOr<Format> FormatNamed(std::string_view name);
absl::StatusOr<Format> FormatOfFile(std::string_view path);
absl::StatusOr<Format> FormatOfHierarchyFile(std::string_view path);

}  // namespace waitgraph
