#include "libwaitgraph/analysis/merge.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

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

}  // namespace

void CountTowards(Finding& first, const Finding& repeat) {
  first.count += repeat.count;
  for (const std::string& test : repeat.tests) AddTest(first, test);
}

void Consolidate(Report& report) {
  DropHazardsThatStruck(report);
  std::vector<Finding> merged;
  std::map<std::string, size_t> position;
  for (Finding& finding : report.findings) {
    if (finding.fingerprint.empty()) {
      finding.fingerprint = FingerprintOf(report.snapshot, finding);
      NameTests(report.snapshot, finding);
    }
    const auto [entry, is_new] =
        position.try_emplace(IdentityOf(report.snapshot, finding), merged.size());
    if (is_new) {
      merged.push_back(std::move(finding));
      continue;
    }
    Finding& first = merged[entry->second];
    // The instance with the stronger or fuller evidence speaks for both.
    const bool is_better =
        finding.confidence != first.confidence
            ? finding.confidence == Confidence::kProven
            : finding.severity == Severity::kWarning && finding.facts.size() > first.facts.size();
    if (is_better) std::swap(first, finding);
    CountTowards(first, finding);
  }
  std::stable_partition(merged.begin(), merged.end(), [](const Finding& finding) {
    return finding.severity == Severity::kError;
  });
  report.findings = std::move(merged);

  std::set<std::string> said;
  std::erase_if(report.ruled_out, [&](const Finding& cycle) {
    return !said.insert(IdentityOf(report.snapshot, cycle)).second;
  });
  std::set<BlindSpot> spots;
  std::erase_if(report.snapshot.blind_spots,
                [&](const BlindSpot& spot) { return !spots.insert(spot).second; });
}

void Append(Report& report, Report addition) {
  Snapshot& snapshot = report.snapshot;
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
}

}  // namespace waitgraph
