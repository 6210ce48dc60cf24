// Which findings a team has already dealt with: suppressions, and a baseline.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/model/report.h"

namespace waitgraph {

inline constexpr size_t kMaxSuppressionFileSize = size_t{1} << 20;

// Lines of KIND:PATTERN, as the sanitizers take them. The error names the line.
absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text);

// A part of `text` must match, unless ^ or $ anchors it. * stands for anything.
bool MatchesPattern(std::string_view pattern, std::string_view text);

// A line for a suppression file that silences the finding.
std::string SuppressionFor(const Snapshot& snapshot, const Finding& finding);

struct Triage {
  bool Suppresses(const Snapshot& snapshot, const Finding& finding) const;

  // A hint in it excuses only a hint, so one that has become a warning is new.
  void AddBaseline(const Report& old);

  // For a consolidated report: counts and removes what is suppressed, and marks what is new.
  void Apply(Report& report) const;

  std::vector<Suppression> suppressions;
  std::optional<std::set<std::string>> baseline;  // The fingerprints of findings.
  std::set<std::string> baseline_hints;
};

// Whether it is not known from a baseline.
inline bool CountsAsFailure(const Finding& finding) { return finding.is_new.value_or(true); }

}  // namespace waitgraph
