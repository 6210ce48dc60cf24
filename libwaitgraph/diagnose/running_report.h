// One report that is put together from many as they come, some of which may yet be taken back.
#pragma once

#include <map>
#include <optional>
#include <string>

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

  void Note(BlindSpot spot);
  void SetWatched(const WatchSummary& watched);

  // All of it, with what only the parts together show, and with the suppressions and the baseline
  // applied. It is worked out once for each change, and is valid until the next.
  const Report& Merged();

 private:
  const Triage& triage_;
  Report kept_;
  std::map<std::string, Report> proposed_;
  std::optional<Report> merged_;
};

// Equal for findings that say nothing new. A suspicion that turns out proven is news, and so is a
// hint that becomes a warning.
std::string NewsKeyOf(const Snapshot& snapshot, const Finding& finding);

}  // namespace waitgraph
