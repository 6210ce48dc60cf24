// Looks at the hosts that publish to one Redis server, once or again and again.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <set>
#include <string>

#include "libwaitgraph/diagnose/cluster.h"
#include "libwaitgraph/diagnose/database.h"
#include "libwaitgraph/diagnose/reporter.h"

namespace waitgraph {

class ClusterWatch {
 public:
  ClusterWatch(const RedisUrl& url, const DiagnoseOptions& options)
      : redis_(url), database_(options) {}

  // Takes as long as it needs to confirm or drop the cycles that it sees, within a few seconds.
  absl::StatusOr<Report> Dump();

  // One look. A failure is only a note.
  void ReportNews(Reporter& reporter);

 private:
  absl::StatusOr<Report> Look(bool with_orders);
  BlindSpot Unreadable(const absl::Status& reason) const;
  void ReportBlindSpots(Reporter& reporter, const std::vector<BlindSpot>& spots);

  RedisClient redis_;
  Database database_;
  Cluster cluster_;
  std::set<std::string> standing_;   // Occurrences.
  std::set<BlindSpot> blind_spots_;  // At the last look.
  std::chrono::steady_clock::time_point next_orders_;
};

}  // namespace waitgraph
