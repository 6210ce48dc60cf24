// Merges what monitors have published. No two clocks are compared: a record's age comes from its
// expiry in Redis, and its order from its sequence number.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "libwaitgraph/model/database.h"
#include "libwaitgraph/model/report.h"
#include "libwaitgraph/remote/records.h"

namespace waitgraph {

class Cluster {
 public:
  // Call again and again. The report has only the cycles that have been confirmed: each of their
  // hosts has since looked again, and published the same waits. It is not concluded.
  Report Merge(std::vector<ClusterRecord> records, const DatabaseSessions* sessions);

  // Whether the last merge had a cycle that is not confirmed yet.
  bool has_pending() const { return has_pending_; }
  size_t host_count() const { return host_count_; }

 private:
  using Sequences = std::map<std::string, uint64_t>;  // By key.

  struct Source {
    std::string key;
    uint64_t sequence = 0;
  };

  void AddRecords(std::vector<ClusterRecord> records, Report& report, std::vector<Source>& sources);
  bool IsConfirmed(const Snapshot& snapshot, const Finding& finding,
                   const std::vector<Source>& sources, std::map<std::string, Sequences>& earlier);

  std::map<std::string, std::string> known_hosts_;  // Their names, by key.
  std::map<std::string, Sequences> first_seen_;     // By occurrence.
  bool has_pending_ = false;
  size_t host_count_ = 0;
};

}  // namespace waitgraph
