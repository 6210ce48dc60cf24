// Consumes the logs of the watched processes, and reports what they show could happen.
#pragma once

#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/options.h"
#include "libwaitgraph/monitor/watched_process.h"

namespace waitgraph {

class Histories {
 public:
  Histories(const MonitorOptions& options, const Pipeline& pipeline, Reporter& reporter)
      : options_(options), pipeline_(pipeline), reporter_(reporter) {}

  // Takes a part of each log.
  void DrainLogs(WatchedProcesses& watched);

  // Whether that is likely to have left more.
  bool has_busy_log() const { return has_busy_log_; }

  // Reports the process's history so far, in place of what was reported of it before.
  void Propose(WatchedProcess& process);

  // The same, for the last time.
  void Keep(WatchedProcess& process);

 private:
  const MonitorOptions& options_;
  const Pipeline& pipeline_;
  Reporter& reporter_;
  bool has_busy_log_ = false;
};

}  // namespace waitgraph
