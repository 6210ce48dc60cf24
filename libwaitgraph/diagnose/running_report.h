// One report that is put together from many as they come, some of which may yet be taken back.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libwaitgraph/analysis/struck.h"
#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/triage.h"

namespace waitgraph {

class RunningReport {
 public:
  explicit RunningReport(const Triage& triage, Report start = {})
      : triage_(triage), kept_(std::move(start)) {}

  // Replaces what was proposed under that key, and returns the proposal as it is stored.
  const Report& Propose(const std::string& key, Report report);

  // Null if nothing is proposed under that key.
  const Report* Find(const std::string& key) const;

  // Returns what was proposed, if anything was.
  std::optional<Report> Withdraw(const std::string& key);

  // Makes what was proposed final.
  void Keep(const std::string& key);

  // What Merged would keep of the findings of one proposal, without the cost of merging.
  Report InContext(const Report& proposal) const;

  void Note(BlindSpot spot);
  void SetWatched(const WatchSummary& watched);

  // All of it, with what only the parts together show, and with the suppressions and the baseline
  // applied. It is worked out once for each change, and is valid until the next.
  const Report& Merged();

 private:
  struct Position {
    std::vector<Finding> Report::*list;
    size_t index;
  };

  bool CountAsRepeat(const Report& repeat);
  void IndexKept(size_t first_finding, size_t first_hint);

  const Triage& triage_;
  Report kept_;
  HangFootprints kept_hangs_;
  bool is_kept_concluded_ = false;
  std::map<std::string, Position> kept_positions_;  // By NewsKeyOf.
  std::map<std::string, Report> proposed_;
  std::optional<Report> merged_;
};

// Equal for findings of one bug that are equally strong.
std::string NewsKeyOf(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
