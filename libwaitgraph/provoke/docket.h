// The predictions that the runs of a search have made, and how far each has been settled.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/provoke/predictions.h"

namespace waitgraph {

class Docket {
 public:
  // Takes the report's warnings and hints that are new, and returns the plans that would settle
  // them. The run has followed `recipe`.
  std::vector<Plan> Enter(const Report& report, const Profile& profile, const Recipe& recipe);

  void NoteMiss(size_t prediction, const Recipe& recipe, const Profile& profile);

  // The report has an error, from a run that may have been meant for that prediction.
  void NoteStrike(const Report& report, std::optional<size_t> prediction);
  bool HasStruck(size_t prediction) const { return entries_[prediction].has_struck; }

  // As hints, with their outcomes.
  Report TakeUnsettled();

 private:
  struct Entry {
    size_t source;
    Finding finding;
    Settling settling;
    bool has_struck = false;
  };

  std::deque<Snapshot> sources_;
  std::vector<Entry> entries_;
  std::set<std::string> fingerprints_;
};

}  // namespace waitgraph
