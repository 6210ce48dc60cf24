#include "libwaitgraph/analysis/merge_saved.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <iterator>

#include "libwaitgraph/analysis/hangs/chains.h"
#include "libwaitgraph/analysis/hangs/stuck.h"
#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/analysis/services/exchanges.h"
#include "libwaitgraph/analysis/services/global_resources.h"

namespace waitgraph {
namespace {

std::vector<Finding> FindBetweenFiles(const Snapshot& snapshot,
                                      const std::vector<size_t>& file_of_process) {
  std::vector<Finding> findings = FindStuck(snapshot);
  std::erase_if(findings, [&](const Finding& finding) {
    const auto file_of = [&](ActorId id) {
      return file_of_process[Index(snapshot.actors[id].process)];
    };
    return std::ranges::all_of(finding.culprits, [&](ActorId id) {
      return file_of(id) == file_of(finding.culprits.front());
    });
  });
  for (Finding& finding : findings) {
    finding.confidence = Confidence::kInferred;
    finding.particulars.spans_files = true;
  }
  return findings;
}

}  // namespace

Report MergeSaved(std::vector<Report> files) {
  Report merged;
  std::vector<size_t> file_of_process;
  // Part of a hierarchy would pass for the whole.
  const bool has_hierarchy =
      std::ranges::all_of(files, [](const Report& file) { return file.hierarchy.has_value(); });
  for (size_t file = 0; file < files.size(); ++file) {
    Append(merged, std::move(files[file]));
    file_of_process.resize(merged.snapshot.processes.size(), file);
  }
  if (!has_hierarchy) merged.hierarchy.reset();
  UnifyGlobalResources(merged);
  std::vector<Finding> cycles = FindBetweenFiles(merged.snapshot, file_of_process);
  if (!cycles.empty()) {
    absl::flat_hash_set<ActorId> culprits;
    for (const Finding& cycle : cycles)
      culprits.insert(cycle.culprits.begin(), cycle.culprits.end());
    std::erase_if(merged.findings, [&](const Finding& finding) {
      return finding.kind == FindingKind::kStall &&
             std::ranges::any_of(finding.culprits,
                                 [&](ActorId id) { return culprits.contains(id); });
    });
    std::ranges::move(cycles, std::back_inserter(merged.findings));
    merged.chains = WaitChains(merged.snapshot, merged.findings);
  }
  AddFindingsInExchanges(merged);
  return merged;
}

}  // namespace waitgraph
