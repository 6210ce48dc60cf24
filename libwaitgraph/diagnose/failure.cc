#include "libwaitgraph/diagnose/failure.h"

#include <fmt/format.h>

#include <algorithm>

#include "interpose/abi/protocol.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/model/verdict.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

bool FailsOnFindings(const Report& report, FailOn fail_on) {
  return fail_on != FailOn::kNever && std::ranges::any_of(report.findings, [&](const Finding& it) {
           return CountsAsFailure(it) &&
                  (fail_on != FailOn::kError || it.severity == Severity::kError);
         });
}

void SayThatItFailsAsBlind(const Report& report) {
  std::vector<BlindSpot> gaps = report.snapshot.blind_spots;
  std::erase_if(gaps, [](const BlindSpot& spot) { return !IsGap(spot); });
  const std::vector<std::string> sentences = DescribeBlindSpots(gaps);
  Say(fmt::format("failing for --fail-if-blind: {}{}", sentences.front(),
                  sentences.size() > 1 ? fmt::format(" (and {} more)", sentences.size() - 1) : ""));
}

}  // namespace

uint8_t FailureStatusOf(const Report& report, const DiagnoseOptions& options) {
  if (FailsOnFindings(report, options.fail_on)) return protocol::kFindingsStatus;
  const auto hints = static_cast<size_t>(std::ranges::count_if(report.hints, CountsAsFailure));
  if (options.fail_on == FailOn::kHint && hints > 0) {
    if (!options.render.strict)
      Say(fmt::format("failing for --fail-on hint: {}, which --strict prints",
                      Counted(hints, "hint")));
    return protocol::kFindingsStatus;
  }
  if (!options.fail_if_blind || !HasGaps(report)) return 0;
  SayThatItFailsAsBlind(report);
  return protocol::kFailureStatus;
}

}  // namespace waitgraph
