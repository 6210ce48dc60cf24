#include "libwaitgraph/report/sentences.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/model/verdict.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/recipes.h"

namespace waitgraph {
namespace {

// Nobody can abort a thread, except with a process that the other culprits are not in.
std::string DescribeVictim(const Snapshot& snapshot, const Finding& finding) {
  if (!finding.victim || finding.culprits.size() < 2) return "";
  const Actor& victim = snapshot.actors[finding.victim->actor];
  if (victim.kind != ActorKind::kThread) return DescribeActor(snapshot, finding.victim->actor);
  const bool has_other_process = std::ranges::any_of(finding.culprits, [&](ActorId id) {
    return snapshot.processes[snapshot.actors[id].process].pid !=
           snapshot.processes[victim.process].pid;
  });
  return has_other_process ? DescribeProcess(snapshot, victim.process) : "";
}

}  // namespace

std::string Headline(const Finding& finding) {
  const bool is_known = finding.is_new == false;
  const bool names_level = is_known || finding.severity != Severity::kError;
  return fmt::format("{}{}{}{}", is_known ? "known " : "",
                     names_level ? fmt::format("{}: ", NameOf(finding.severity)) : "",
                     finding.summary,
                     finding.count > 1 ? fmt::format(" ({} times)", finding.count) : "");
}

std::string_view DescribeCertainty(const Finding& finding) {
  return IsPrediction(finding) ? "predicted"
                               : SavedNameOf(finding.unknowns, "confidence", finding.confidence);
}

std::vector<std::string> Remarks(const Snapshot& snapshot, const Finding& finding) {
  std::vector<std::string> remarks = finding.remarks;
  if (const std::string victim = DescribeVictim(snapshot, finding); !victim.empty())
    remarks.push_back(fmt::format("Cheapest to abort: {}, as {}.", victim, finding.victim->reason));
  if (finding.outcome) remarks.push_back(DescribeSettlement(finding));
  return remarks;
}

std::string DescribeVerdict(const Report& report) {
  const std::vector<Finding>& findings = report.findings;
  if (findings.empty())
    return HasGaps(report) ? "no findings in what could be seen" : "no findings";
  const auto errors =
      static_cast<size_t>(std::ranges::count(findings, Severity::kError, &Finding::severity));
  const auto known = std::ranges::count(findings, std::optional(false), &Finding::is_new);
  return fmt::format("{} and {}{}", Counted(errors, "error"),
                     Counted(findings.size() - errors, "warning"),
                     known > 0 ? fmt::format(", of which the baseline has {}", known) : "");
}

std::string DescribeWatched(const Report& report) {
  if (const std::optional<WatchSummary>& watched = report.watched) {
    return fmt::format("Watched {} for {}{}{}.", Counted(watched->processes, "process"),
                       DescribeDuration(watched->duration_ms),
                       watched->programs.empty() ? "" : ": ",
                       JoinWords(watched->programs, SIZE_MAX));
  }
  const std::vector<ActorId> actors = report.snapshot.actors.ids();
  if (actors.empty()) return "";
  return fmt::format("Looked at {} of {}.", CountActors(report.snapshot, actors),
                     DescribeProcessesOf(report.snapshot, actors));
}

std::vector<std::string> DescribeSuppressions(const Report& report) {
  std::vector<std::string> lines;
  lines.reserve(report.suppressions.size());
  for (const Suppression& suppression : report.suppressions) {
    lines.push_back(suppression.count > 0 ? fmt::format("suppressed {} by {}:{}",
                                                        Counted(suppression.count, "finding"),
                                                        suppression.kind, suppression.pattern)
                                          : fmt::format("nothing matched the suppression {}:{}",
                                                        suppression.kind, suppression.pattern));
  }
  return lines;
}

std::string_view CaveatOf(const Stack& stack, size_t shown) {
  if (stack.is_from_other_thread) return "(on another thread, where its task ran earlier)";
  if (stack.is_read_later) {
    return stack.is_cut_short ? "(cut short, and read a moment later than the thread's locks)"
                              : "(read a moment later than the thread's locks, as it was moving)";
  }
  if (stack.is_cut_short) {
    return SiteIndex(stack) < stack.frames.size()
               ? "(stack cut short)"
               : "(the caller is unknown; building with -fno-omit-frame-pointer helps)";
  }
  return stack.is_first_seen && shown > 1 ? "(the first stack seen at this site)" : "";
}

}  // namespace waitgraph
