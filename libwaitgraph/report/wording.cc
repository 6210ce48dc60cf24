#include "libwaitgraph/report/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/causes.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/rules/hangs.h"
#include "libwaitgraph/report/rules/holders.h"
#include "libwaitgraph/report/rules/incidents.h"
#include "libwaitgraph/report/rules/lifecycle.h"
#include "libwaitgraph/report/rules/misuses.h"
#include "libwaitgraph/report/rules/orders.h"
#include "libwaitgraph/report/rules/services.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr std::span<const RuleWords> kFamilies[] = {kHolderWords,    kHangWords,   kIncidentWords,
                                                    kLifecycleWords, kMisuseWords, kOrderWords,
                                                    kServiceWords};

constexpr const RuleWords* WordsOf(Rule rule) {
  for (const std::span<const RuleWords> family : kFamilies) {
    for (const RuleWords& words : family) {
      if (words.rule == rule) return &words;
    }
  }
  return nullptr;
}

static_assert(std::ranges::none_of(kRules, [](const RuleRow& row) { return !WordsOf(row.rule); }),
              "each rule needs a row in report/rules/");

std::vector<std::string> DescribeResources(const Snapshot& snapshot,
                                           std::span<const ResourceId> ids) {
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const ResourceId id : ids) names.push_back(DescribeResource(snapshot, id));
  return names;
}

std::string DescribeClasses(const Snapshot& snapshot, std::span<const ResourceId> locks) {
  std::set<std::string> classes;
  for (const ResourceId lock : locks) classes.insert(snapshot.resources[lock].detail);
  return JoinWords(std::vector(classes.begin(), classes.end()));
}

// "between 2 threads", or "of a task with itself".
std::string DescribeCulprits(const Snapshot& snapshot, std::span<const ActorId> culprits) {
  if (culprits.size() != 1) return "between " + CountActors(snapshot, culprits);
  return fmt::format("of a {} with itself", KindNameOf(snapshot.actors[culprits.front()]));
}

// Every blank that a summary may have.
std::string FillBlanks(std::string_view summary, const Snapshot& snapshot, const Finding& finding) {
  const Particulars& it = finding.particulars;
  const std::string place = DescribeProcessesOf(snapshot, finding.culprits);
  std::vector<std::string> subjects = DescribeResources(snapshot, it.subjects);
  subjects.erase(std::unique(subjects.begin(), subjects.end()), subjects.end());
  if (subjects.empty()) subjects.emplace_back();
  const auto layer_of = [&](ResourceId id) { return snapshot.resources[id].layer.value_or(0); };
  const Overrun overrun = it.overrun.value_or(Overrun());
  return fmt::format(
      fmt::runtime(summary),
      fmt::arg("suspected",
               std::string_view(finding.confidence == Confidence::kProven ? "" : "suspected ")),
      fmt::arg("place", place), fmt::arg("in_place", place.empty() ? "" : " in " + place),
      fmt::arg("culprits", DescribeCulprits(snapshot, finding.culprits)),
      fmt::arg("actor",
               finding.culprits.empty() ? "" : DescribeActor(snapshot, finding.culprits.front())),
      fmt::arg("locks", JoinWords(DescribeResources(snapshot, it.locks))),
      fmt::arg("classes", DescribeClasses(snapshot, it.locks)),
      fmt::arg("subjects", JoinWords(subjects)), fmt::arg("subject", subjects.front()),
      fmt::arg("last_subject", subjects.back()),
      fmt::arg("subject_layer", it.subjects.empty() ? 0 : layer_of(it.subjects.front())),
      fmt::arg("target", it.target ? DescribeResource(snapshot, *it.target) : "an executor"),
      fmt::arg("target_layer", it.target ? layer_of(*it.target) : 0), fmt::arg("text", it.text),
      fmt::arg("actual", DescribeDuration(overrun.actual_ms)),
      fmt::arg("limit", DescribeDuration(overrun.limit_ms)),
      fmt::arg("excuse", it.excuse ? ReasonFor(*it.excuse) : ""),
      fmt::arg("cause", it.cause ? DescribeCause(snapshot, *it.cause) : "no thread can be seen"),
      fmt::arg("timeout", it.timeout.count()), fmt::arg("pool_size", it.pool_size));
}

std::string_view DescribeDoubt(Doubt doubt) {
  switch (doubt) {
    case Doubt::kInSystemCode:
      return "Only a hint: this lies in code that is installed with the system, and none of your "
             "own code runs between its steps.";
    case Doubt::kGuessedCall:
      return "Only a hint: the call is inferred, in code with no line information, and its target "
             "was never seen to take a lock that is held.";
    case Doubt::kOneWorkerOnly:
      return "Only a hint: one worker of a pool took both orders. It can deadlock if two workers "
             "run those tasks at once.";
    case Doubt::kReusedAddress:
      return "Only a hint: this library destroys its locks unseen, so the two sides may have taken "
             "different locks that had one address in turn.";
  }
  return "";
}

// Those that any rule may have.
void AddCommonRemarks(const Snapshot& snapshot, Finding& finding) {
  const Particulars& it = finding.particulars;
  if (it.doubt) finding.remarks.emplace_back(DescribeDoubt(*it.doubt));
  if (it.busy_culprits > 0) {
    finding.remarks.push_back(
        fmt::format("Busy or polling: {} of {}. This may be slow work or an endless loop.",
                    it.busy_culprits, CountActors(snapshot, finding.culprits)));
  }
  if (it.first_timer && finding.time_left_ms) {
    finding.remarks.push_back(
        fmt::format("Only a timeout will break this. The first is {} {}, with {} left.",
                    it.first_timer->is_lease ? "the lease of" : "the deadline of the wait for",
                    DescribeResource(snapshot, it.first_timer->resource),
                    DescribeDuration(*finding.time_left_ms)));
  }
  if (it.spans_files) {
    finding.remarks.emplace_back(
        "This cycle joins saved files, and cannot be confirmed: its waits may not have stood at "
        "the same time.");
  }
}

std::string DescribeGrounds(const VictimGrounds& grounds) {
  std::vector<std::string> reasons;
  if (grounds.spares_a_thread) reasons.emplace_back("it is not a thread");
  reasons.push_back("it holds " + (grounds.held_locks == 0
                                       ? "no known lock"
                                       : Counted(grounds.held_locks, "known lock")));
  if (grounds.passes_over_cheaper) reasons.emplace_back("no cheaper one would free all the others");
  if (grounds.has_waited_least) reasons.emplace_back("none of its equals has waited less");
  return JoinWords(reasons) + (grounds.frees_all ? "" : "; others may stay stuck without it");
}

// What a library's row advises is more to the point than a rule's words. A stall's other threads
// may have no part in it.
std::string_view AdviceOfLibraryCall(const Snapshot& snapshot, const Finding& finding) {
  const bool is_cycle =
      finding.kind == FindingKind::kDeadlock && (RuleTraitsOf(finding) & rule_traits::kHang) != 0;
  if (!is_cycle && finding.kind != FindingKind::kStall) return "";
  for (const ActorId culprit : finding.culprits) {
    const std::optional<BlockedCall>& call = snapshot.actors[culprit].library_call;
    if (call && !call->advice.empty()) return call->advice;
    if (!is_cycle) break;
  }
  return "";
}

bool IsTakenThroughStandardLibrary(const Stack& stack) {
  return std::ranges::any_of(std::span(stack.frames).first(SiteIndex(stack)), [](const Frame& it) {
    return Contains(it.function, "std::") && !it.file.ends_with(".rs");
  });
}

// std::scoped_lock helps only C++ that takes both locks itself.
std::string_view AdviceOnOrder(const Snapshot& snapshot, const Finding& finding) {
  std::map<ResourceId, bool> is_users;
  bool is_standard = true;
  for (const Fact& fact : finding.facts) {
    if (!fact.resource || !fact.stack || !IsLock(snapshot.resources[*fact.resource].kind)) continue;
    const Stack& stack = snapshot.stacks[*fact.stack];
    is_users[*fact.resource] |= IsTakenByUser(stack);
    is_standard &= snapshot.resources[*fact.resource].kind == ResourceKind::kMutex &&
                   IsTakenThroughStandardLibrary(stack);
  }
  const auto users = static_cast<size_t>(
      std::ranges::count_if(is_users, [](const auto& lock) { return lock.second; }));
  if (users > 0 && users < is_users.size()) return advice::kLibrarysOrder;
  return users > 0 && is_standard ? advice::kOneOrderOrTogether : advice::kOneOrder;
}

void AddWordingTo(const Snapshot& snapshot, Finding& finding) {
  if (!finding.rule || !finding.summary.empty()) return;
  const RuleWords& words = *WordsOf(*finding.rule);
  finding.summary = FillBlanks(words.summary, snapshot, finding);
  const std::optional<Cause>& cause = finding.particulars.cause;
  finding.advice =
      cause && words.advice == kStallAdvice ? AdviceFor(snapshot, *cause) : words.advice;
  if (words.advice == advice::kOneOrder) finding.advice = AdviceOnOrder(snapshot, finding);
  if (const auto advice = AdviceOfLibraryCall(snapshot, finding); !advice.empty())
    finding.advice = advice;
  if (!words.remark.empty()) finding.remarks.emplace_back(words.remark);
  AddCommonRemarks(snapshot, finding);
  if (finding.victim) finding.victim->reason = DescribeGrounds(finding.victim->grounds);
}

}  // namespace

void AddWording(Report& report) {
  if (report.cause) report.overview = DescribeOutlook(report.snapshot, *report.cause);
  for (Finding& finding : report.findings) AddWordingTo(report.snapshot, finding);
  for (Finding& hint : report.hints) AddWordingTo(report.snapshot, hint);
  for (Finding& cycle : report.ruled_out) AddWordingTo(report.snapshot, cycle);
}

}  // namespace waitgraph
