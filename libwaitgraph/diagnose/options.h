// What the user asks of a report, whichever command makes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/report/render_options.h"
#include "libwaitgraph/report/triage.h"

namespace waitgraph {

enum class FailOn { kHint, kWarning, kError, kNever };

struct DiagnoseOptions {
  std::vector<std::string> outputs;
  std::vector<std::string> hierarchy_files;
  RenderOptions render;
  bool debuginfod = false;
  std::vector<std::string> debug_dirs;
  Triage triage;
  FailOn fail_on = FailOn::kWarning;
  bool fail_if_blind = false;

  // Where `triage` came from.
  std::vector<std::string> suppression_files;
  std::vector<std::string> baseline_files;

  // Only for live processes.
  std::optional<std::string> postgres;
  bool postgres_queries = false;
  std::string on_finding;
};

}  // namespace waitgraph
