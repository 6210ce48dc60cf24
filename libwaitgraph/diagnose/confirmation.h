// A thorough look at the processes that some hangs of a survey are in, with a search of the rest of
// the machine. That may show that a hang can end, or that it is only inferred. One look serves all
// of their hangs, since one bug can strike a thousand threads at once.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libwaitgraph/diagnose/pipeline.h"

namespace waitgraph {

class Confirmation {
 public:
  Confirmation(const Pipeline& pipeline, Targets targets, const DatabaseSessions* sessions);

  const Snapshot& snapshot() const { return capture_.snapshot; }

  // Null if it can end.
  const Finding* Find(const std::string& occurrence) const;

  // One in which that hang is a mere suspicion, for a reason that its own processes do not show.
  Confirmation Doubting(const std::string& occurrence) const;

  // For a hang that `Find` has. No thread should be stopped for a mere suspicion. Only the first
  // report of a bug has the bystanders.
  Report Explain(const std::string& occurrence, bool may_stop);

 private:
  // By their occurrence, and also by the one that they would have if they were proven.
  using Hangs = std::map<std::string, std::vector<Finding>>;

  struct Resolved {
    Report report;
    Hangs hangs;
    std::set<std::string> explained_bugs;
  };

  Confirmation(const Pipeline& pipeline, Capture capture);
  static Hangs FindHangs(const Snapshot& snapshot);

  const Pipeline& pipeline_;
  Capture capture_;
  Hangs hangs_;
  std::array<std::optional<Resolved>, 2> resolved_;  // By `may_stop`.
};

}  // namespace waitgraph
