#include "libwaitgraph/analysis/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

enum class Lines { kIgnore, kInclude };

// Calls and joins go through a helper or two that every caller shares.
constexpr size_t kFramesPerCall = 3;

std::string PlaceOf(const Stack& stack, size_t frame_count, Lines lines) {
  std::string place;
  for (size_t i = SiteIndex(stack); i < stack.frames.size() && frame_count > 0; ++i) {
    const Frame& frame = stack.frames[i];
    if (frame.is_library) continue;
    --frame_count;
    place += fmt::format("{}@{};", frame.function,
                         BaseName(frame.file.empty() ? frame.module : frame.file));
    if (frame.function.empty() || (lines == Lines::kInclude && frame.line == 0)) {
      place += fmt::format("{:x};", Raw(frame.offset));
    } else if (lines == Lines::kInclude) {
      place += fmt::format("{};", frame.line);
    }
  }
  return place;
}

std::set<std::string> PlacesOf(const Snapshot& snapshot, const Finding& finding, Lines lines) {
  std::set<std::string> places;
  for (const Fact& step : finding.facts) {
    // These depend on the timing of a run, not on the bug.
    const bool is_incidental = step.relation == Relation::kAlsoTook ||
                               step.relation == Relation::kSignalled ||
                               step.relation == Relation::kSignalledNobody ||
                               (finding.kind == FindingKind::kStall &&
                                snapshot.actors[step.actor].activity != Activity::kBlocked);
    if (!step.stack || is_incidental) continue;
    const bool is_on_lock = step.resource && IsLock(snapshot.resources[*step.resource].kind);
    const Stack& stack = snapshot.stacks[*step.stack];
    std::string place = PlaceOf(stack, is_on_lock ? 1 : kFramesPerCall, lines);
    // Where the caller is unknown, only the lock tells two bugs apart.
    if (place.empty() && is_on_lock) place = snapshot.resources[*step.resource].name;
    places.insert(std::move(place));
  }
  return places;
}

std::string KeyOf(const Snapshot& snapshot, const Finding& finding, Lines lines) {
  return fmt::format("{}|{}|{}", NameOf(finding.kind), finding.rule_name,
                     fmt::join(PlacesOf(snapshot, finding, lines), "|"));
}

// FNV-1a, because the hashes of abseil and the standard library may change between runs or builds.
std::string Fingerprint(std::string_view key) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

// What a finding involves, in terms that hold across snapshots of one process.
struct Footprint {
  Footprint(const Snapshot& snapshot, const Finding& finding)
      : places(PlacesOf(snapshot, finding, Lines::kInclude)) {
    for (const Fact& step : finding.facts) {
      if (!step.resource) continue;
      const Resource& resource = snapshot.resources[*step.resource];
      resources.emplace(snapshot.processes[resource.process].pid, resource.address);
    }
    places.erase("");
  }

  bool IsCoveredBy(const Footprint& deadlock) const {
    const auto shared = std::ranges::count_if(
        resources, [&](const auto& resource) { return deadlock.resources.contains(resource); });
    return shared >= 2 || (!places.empty() && std::ranges::includes(deadlock.places, places));
  }

  std::set<std::pair<int32_t, Address>> resources;
  std::set<std::string> places;
};

bool IsHang(const Finding& finding) {
  if (finding.kind == FindingKind::kDeadExecutor) {
    return !finding.facts.empty() && finding.facts.front().relation != Relation::kPosted;
  }
  return finding.kind == FindingKind::kDeadlock || finding.kind == FindingKind::kPoolStarvation;
}

// Besides warnings: a cycle of steps, and a post to a dead executor, once somebody waits for them.
bool HasStruck(const Snapshot& snapshot, const Finding& finding,
               const std::vector<Footprint>& hangs) {
  const Relation first = finding.facts.empty() ? Relation::kIs : finding.facts.front().relation;
  const bool is_stranded = finding.kind == FindingKind::kDeadExecutor && first == Relation::kPosted;
  if (finding.severity != Severity::kWarning && first != Relation::kOrdered && !is_stranded) {
    return false;
  }
  const Footprint hazard(snapshot, finding);
  return std::ranges::any_of(hangs, [&](const Footprint& hang) {
    return is_stranded ? std::ranges::includes(hang.resources, hazard.resources)
                       : hazard.IsCoveredBy(hang);
  });
}

void DropHazardsThatStruck(Report& report) {
  std::vector<Footprint> hangs;
  for (const Finding& finding : report.findings) {
    if (IsHang(finding)) hangs.emplace_back(report.snapshot, finding);
  }
  if (hangs.empty()) return;
  std::erase_if(report.findings,
                [&](const Finding& finding) { return HasStruck(report.snapshot, finding, hangs); });
}

void AddTest(Finding& finding, const std::string& test) {
  constexpr size_t kMaxTests = 16;
  std::vector<std::string>& tests = finding.tests;
  if (!test.empty() && tests.size() < kMaxTests && std::ranges::find(tests, test) == tests.end())
    tests.push_back(test);
}

// For a hang, any thread of the process may be the one that is in the test's body.
void NameTests(const Snapshot& snapshot, Finding& finding) {
  for (const Fact& step : finding.facts) {
    AddTest(finding, snapshot.processes[snapshot.actors[step.actor].process].test);
    if (step.stack) AddTest(finding, snapshot.stacks[*step.stack].test);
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

std::string IdentityOf(const Snapshot& snapshot, const Finding& finding) {
  return KeyOf(snapshot, finding, Lines::kInclude);
}

std::string OccurrenceOf(const Snapshot& snapshot, const Finding& finding) {
  std::set<std::string> waits;
  for (const ActorId id : finding.culprits) {
    const Actor& actor = snapshot.actors[id];
    waits.insert(fmt::format("{}:{}:{}", DescribeProcess(snapshot, actor.process), actor.tid,
                             actor.wait_token));
  }
  // More threads may queue for a lock that has been abandoned.
  const std::optional<ResourceId> first =
      finding.facts.empty() ? std::nullopt : finding.facts.front().resource;
  if (finding.kind == FindingKind::kAbandonedLock && first) {
    const Resource& lock = snapshot.resources[*first];
    waits = {fmt::format("{}:{}", snapshot.processes[lock.process].pid, Raw(lock.address))};
  }
  return fmt::format("{} {} {}", NameOf(finding.kind), NameOf(finding.confidence),
                     fmt::join(waits, " "));
}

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
      finding.fingerprint = Fingerprint(KeyOf(report.snapshot, finding, Lines::kIgnore));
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
  std::ranges::stable_sort(merged, std::greater{}, &Finding::severity);
  report.findings = std::move(merged);

  std::set<std::string> said;
  std::erase_if(report.ruled_out, [&](const Finding& cycle) {
    return !said.insert(IdentityOf(report.snapshot, cycle)).second;
  });
  std::erase_if(report.snapshot.blind_spots,
                [&](const std::string& note) { return !said.insert(note).second; });
  std::set<BlindSpot> spots;
  std::erase_if(report.snapshot.unseen,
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
  MoveToEnd(addition.snapshot.unseen, snapshot.unseen);
  MoveToEnd(addition.findings, report.findings);
  MoveToEnd(addition.snapshot.order_cycles, snapshot.order_cycles);
  MoveToEnd(addition.ruled_out, report.ruled_out);
  MoveToEnd(addition.chains, report.chains);
}

}  // namespace waitgraph
