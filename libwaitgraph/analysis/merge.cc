#include "libwaitgraph/analysis/merge.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "libwaitgraph/analysis/hints.h"
#include "libwaitgraph/analysis/struck.h"
#include "libwaitgraph/model/each_id.h"

namespace waitgraph {
namespace {

void AddTest(Finding& finding, const std::string& test) {
  constexpr size_t kMaxTests = 16;
  std::vector<std::string>& tests = finding.tests;
  if (!test.empty() && tests.size() < kMaxTests && std::ranges::find(tests, test) == tests.end())
    tests.push_back(test);
}

// For a hang, any thread of the process may be the one that is in the test's body.
void NameTests(const Snapshot& snapshot, Finding& finding) {
  for (const Fact& fact : finding.facts) {
    AddTest(finding, snapshot.processes[snapshot.actors[fact.actor].process].test);
    if (fact.stack) AddTest(finding, snapshot.stacks[*fact.stack].test);
  }
  if (finding.culprits.empty()) return;
  const ProcessId process = snapshot.actors[finding.culprits.front()].process;
  if (finding.severity != Severity::kError ||
      std::ranges::all_of(snapshot.stacks.rows, &std::string::empty, &Stack::test))
    return;
  for (const Actor& actor : snapshot.actors.rows) {
    if (actor.process == process && actor.stack)
      AddTest(finding, snapshot.stacks[*actor.stack].test);
  }
}

template <typename T>
void MoveToEnd(std::vector<T>& from, std::vector<T>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

void AddFingerprint(Finding& finding, const std::string& fingerprint) {
  constexpr size_t kMaxFingerprints = 64;
  std::vector<std::string>& others = finding.other_fingerprints;
  if (fingerprint != finding.fingerprint && others.size() < kMaxFingerprints &&
      std::ranges::find(others, fingerprint) == others.end())
    others.push_back(fingerprint);
}

void GradeAndIdentify(const Snapshot& snapshot, Finding& finding) {
  finding.particulars.doubt = DoubtAbout(snapshot, finding);
  if (finding.particulars.doubt) finding.severity = Severity::kHint;
  finding.fingerprint = FingerprintOf(snapshot, finding);
  NameTests(snapshot, finding);
}

// The instance with the stronger or fuller evidence speaks for both. Between equals the fingerprint
// decides, so that the order of events does not.
bool SpeaksFor(const Finding& one, const Finding& other) {
  const auto strength = [](const Finding& it) {
    return std::tuple(it.severity, it.confidence == Confidence::kProven,
                      it.severity == Severity::kError ? 0 : it.facts.size());
  };
  return strength(one) != strength(other) ? strength(one) > strength(other)
                                          : one.fingerprint < other.fingerprint;
}

}  // namespace

void CountTowards(Finding& first, const Finding& repeat) {
  first.count += repeat.count;
  for (const std::string& test : repeat.tests) AddTest(first, test);
  AddFingerprint(first, repeat.fingerprint);
  for (const std::string& other : repeat.other_fingerprints) AddFingerprint(first, other);
}

void Consolidate(Report& report) {
  MoveToEnd(report.hints, report.findings);
  report.hints.clear();
  HangFootprints hangs;
  hangs.AddHangsOf(report);
  hangs.DropHazardsThatStruck(report);
  std::vector<Finding> merged;
  std::map<std::string, size_t> position;
  for (Finding& finding : std::exchange(report.findings, {})) {
    if (finding.fingerprint.empty()) GradeAndIdentify(report.snapshot, finding);
    const auto [entry, is_new] =
        position.try_emplace(IdentityOf(report.snapshot, finding), merged.size());
    if (is_new) {
      merged.push_back(std::move(finding));
      continue;
    }
    Finding& first = merged[entry->second];
    if (SpeaksFor(finding, first)) std::swap(first, finding);
    CountTowards(first, finding);
  }
  std::ranges::stable_sort(merged, std::greater{}, &Finding::severity);
  for (Finding& finding : merged)
    (finding.severity == Severity::kHint ? report.hints : report.findings)
        .push_back(std::move(finding));

  std::set<std::string> said;
  std::erase_if(report.ruled_out, [&](const Finding& cycle) {
    return !said.insert(IdentityOf(report.snapshot, cycle)).second;
  });
  std::set<BlindSpot> spots;
  std::erase_if(report.snapshot.blind_spots,
                [&](const BlindSpot& spot) { return !spots.insert(spot).second; });
}

void KeepLatestChains(Report& report) {
  const Snapshot& snapshot = report.snapshot;
  const auto key_of = [&](ActorId id) {
    const Actor& actor = snapshot.actors[id];
    const Process& process = snapshot.processes[actor.process];
    return std::tuple(process.host, process.pid, actor.kind, actor.tid, actor.name);
  };
  std::map<decltype(key_of({})), std::optional<ProcessId>> looks;
  for (const Fact& fact : report.chains) {
    if (OpensParagraph(fact.relation))
      looks[key_of(fact.actor)] = snapshot.actors[fact.actor].process;
  }
  for (const Finding& finding : report.findings) {
    for (const std::vector<Fact>* facts : {&finding.facts, &finding.blocked}) {
      for (const Fact& fact : *facts) {
        if (IsAboutNow(fact.relation)) looks[key_of(fact.actor)].reset();
      }
    }
  }
  bool is_kept = true;
  for (Fact& fact : std::exchange(report.chains, {})) {
    if (OpensParagraph(fact.relation))
      is_kept = looks[key_of(fact.actor)] == snapshot.actors[fact.actor].process;
    if (is_kept) report.chains.push_back(std::move(fact));
  }
}

void AppendHierarchy(Report& report, const Report& addition) {
  if (!addition.hierarchy) return;
  std::vector<ClassOrder>& orders =
      report.hierarchy ? *report.hierarchy : report.hierarchy.emplace();
  orders.insert(orders.end(), addition.hierarchy->begin(), addition.hierarchy->end());
  std::sort(orders.begin(), orders.end());
  const auto is_same = [](const ClassOrder& one, const ClassOrder& other) {
    return one.outer == other.outer && one.inner == other.inner;
  };
  orders.erase(std::unique(orders.begin(), orders.end(), is_same), orders.end());
}

void AddProgram(WatchSummary& watched, const std::string& program) {
  constexpr size_t kMaxPrograms = 32;
  std::vector<std::string>& programs = watched.programs;
  if (!program.empty() && programs.size() < kMaxPrograms &&
      std::ranges::find(programs, program) == programs.end())
    programs.push_back(program);
}

void Append(Report& report, Report addition) {
  Snapshot& snapshot = report.snapshot;
  const bool is_first = snapshot.processes.size() == 0;
  ForEachId(addition,
            [&]<typename Id>(Id& id) { id = static_cast<Id>(Index(id) + RowCount(snapshot, id)); });
  MoveToEnd(addition.snapshot.processes.rows, snapshot.processes.rows);
  MoveToEnd(addition.snapshot.actors.rows, snapshot.actors.rows);
  MoveToEnd(addition.snapshot.resources.rows, snapshot.resources.rows);
  MoveToEnd(addition.snapshot.stacks.rows, snapshot.stacks.rows);
  MoveToEnd(addition.snapshot.objects.rows, snapshot.objects.rows);
  MoveToEnd(addition.suppressions, report.suppressions);
  MoveToEnd(addition.shutdowns, report.shutdowns);
  MoveToEnd(addition.snapshot.incidents, snapshot.incidents);
  MoveToEnd(addition.snapshot.blind_spots, snapshot.blind_spots);
  MoveToEnd(addition.findings, report.findings);
  MoveToEnd(addition.hints, report.hints);
  MoveToEnd(addition.snapshot.order_cycles, snapshot.order_cycles);
  MoveToEnd(addition.ruled_out, report.ruled_out);
  MoveToEnd(addition.chains, report.chains);
  // An overview is of one dump, and may not hold for more.
  report.overview = is_first ? std::move(addition.overview) : "";
  report.cause.reset();
  if (!report.search) report.search = addition.search;
  AppendHierarchy(report, addition);
  if (!addition.watched) return;
  WatchSummary& watched = report.watched ? *report.watched : report.watched.emplace();
  watched.processes += addition.watched->processes;
  watched.duration_ms += addition.watched->duration_ms;
  for (const std::string& program : addition.watched->programs) AddProgram(watched, program);
}

}  // namespace waitgraph
