#include "libwaitgraph/report/triage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr std::string_view kOtherSanitizerKinds[] = {"race",  "race_top", "thread",
                                                     "mutex", "signal",   "called_from_lib"};

bool Covers(const Suppression& suppression, const Snapshot& snapshot, const Finding& finding) {
  // ThreadSanitizer's name for a lock order is "deadlock".
  const bool is_its_kind =
      suppression.kind == KindNameOf(finding) ||
      (suppression.kind == "deadlock" && finding.kind == FindingKind::kLockOrder);
  if (!is_its_kind) return false;
  const auto matches = [&](std::string_view text) {
    return !text.empty() && MatchesPattern(suppression.pattern, text);
  };
  const auto matches_resource = [&](const Resource& resource) {
    const SourceName source = resource.source_name.value_or(SourceName());
    return matches(resource.name) || matches(source.member) || matches(source.variable);
  };
  const auto matches_frame = [&](const Frame& frame) {
    const std::string_view function = frame.function;
    return matches(function) || matches(function.substr(0, function.rfind('('))) ||
           matches(frame.file) || matches(frame.module);
  };
  return suppression.pattern == "*" || std::ranges::any_of(finding.facts, [&](const Fact& fact) {
           return (fact.resource && matches_resource(snapshot.resources[*fact.resource])) ||
                  (fact.stack &&
                   std::ranges::any_of(snapshot.stacks[*fact.stack].frames, matches_frame));
         });
}

bool IsAmong(const std::set<std::string>& known, const Finding& finding) {
  return known.contains(finding.fingerprint) ||
         std::ranges::any_of(finding.other_fingerprints,
                             [&](const std::string& other) { return known.contains(other); });
}

// A suppression is one line of text, so other bytes become wildcards.
std::string AsPattern(std::string_view text) {
  std::string pattern(text);
  std::ranges::replace_if(
      pattern, [](char byte) { return byte < ' ' || byte > '~'; }, '*');
  return pattern;
}

}  // namespace

absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text) {
  if (constexpr std::string_view kBom = "\xef\xbb\xbf"; text.starts_with(kBom))
    text.remove_prefix(kBom.size());
  if (text.find('\0') != std::string_view::npos)
    return absl::InvalidArgumentError("is not plain text; save it as UTF-8");
  std::vector<std::string_view> kinds;
  for (const auto& row : NamesOf(FindingKind())) kinds.push_back(row.name);
  std::vector<Suppression> suppressions;
  size_t number = 1;
  const char* counted = text.data();
  for (const std::string_view raw_line : Split(text, "\r\n")) {
    number += static_cast<size_t>(std::count(counted, raw_line.data(), '\n'));
    counted = raw_line.data();
    const std::string_view line = Trimmed(raw_line);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t colon = std::min(line.find(':'), line.size());
    const std::string_view kind = Trimmed(line.substr(0, colon));
    const std::string_view pattern = Trimmed(line.substr(std::min(colon + 1, line.size())));
    if (std::ranges::find(kOtherSanitizerKinds, kind) != std::end(kOtherSanitizerKinds)) continue;
    if (std::ranges::find(kinds, kind) == kinds.end() || pattern.empty()) {
      return absl::InvalidArgumentError(
          fmt::format("has no rule on line {}; write KIND:PATTERN, with one of the kinds {}",
                      number, fmt::join(kinds, ", ")));
    }
    suppressions.push_back({std::string(kind), std::string(pattern)});
  }
  return suppressions;
}

bool MatchesPattern(std::string_view pattern, std::string_view text) {
  const bool at_start = pattern.starts_with('^');
  if (at_start) pattern.remove_prefix(1);
  const bool at_end = pattern.ends_with('$');
  if (at_end) pattern.remove_suffix(1);
  for (bool is_first = true;; is_first = false) {
    const size_t star = pattern.find('*');
    const std::string_view part = pattern.substr(0, star);
    const bool is_pinned = is_first && at_start;
    if (star == std::string_view::npos && at_end)
      return is_pinned ? text == part : text.ends_with(part);
    const size_t found = text.find(part);
    if (found == std::string_view::npos || (is_pinned && found != 0)) return false;
    if (star == std::string_view::npos) return true;
    text.remove_prefix(found + part.size());
    pattern.remove_prefix(star + 1);
  }
}

std::string SuppressionFor(const Snapshot& snapshot, const Finding& finding) {
  std::string pattern = "*";
  for (const Fact& fact : finding.facts) {
    const Frame* site = SiteOf(snapshot, fact.stack);
    if (site == nullptr) continue;
    if (site->function.empty()) {
      pattern = AsPattern(BaseName(site->module)) + "$";
      continue;
    }
    pattern = "^" + AsPattern(site->function) + "$";
    break;
  }
  return fmt::format("{}:{}", KindNameOf(finding), pattern);
}

bool Triage::Suppresses(const Snapshot& snapshot, const Finding& finding) const {
  return std::ranges::any_of(suppressions, [&](const Suppression& suppression) {
    return Covers(suppression, snapshot, finding);
  });
}

void Triage::AddBaseline(const Report& old) {
  const auto add = [](const Finding& finding, std::set<std::string>& known) {
    known.insert(finding.fingerprint);
    known.insert(finding.other_fingerprints.begin(), finding.other_fingerprints.end());
  };
  if (!baseline) baseline.emplace();
  for (const Finding& finding : old.findings) add(finding, *baseline);
  for (const Finding& hint : old.hints) add(hint, baseline_hints);
}

void Triage::Apply(Report& report) const {
  std::vector<Suppression> counted = suppressions;
  for (std::vector<Finding>* list : {&report.findings, &report.hints}) {
    std::erase_if(*list, [&](const Finding& finding) {
      const auto suppression = std::ranges::find_if(
          counted, [&](const Suppression& each) { return Covers(each, report.snapshot, finding); });
      if (suppression != counted.end()) ++suppression->count;
      return suppression != counted.end();
    });
  }
  if (report.findings.empty() && report.overview.empty()) {
    std::erase_if(report.snapshot.blind_spots,
                  [](const BlindSpot& spot) { return spot.kind == BlindSpotKind::kNoDebugInfo; });
  }
  report.suppressions.insert(report.suppressions.end(), counted.begin(), counted.end());
  if (!baseline) return;
  for (Finding& finding : report.findings) finding.is_new = !IsAmong(*baseline, finding);
  for (Finding& hint : report.hints)
    hint.is_new = !IsAmong(*baseline, hint) && !IsAmong(baseline_hints, hint);
}

}  // namespace waitgraph
