// One run of the command, under a monitor in a process of its own.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/monitor/options.h"
#include "libwaitgraph/provoke/profile.h"

namespace waitgraph {

// Does what `waitgraph run` does, and returns its status. It is called in a forked child.
using RunFunction = std::function<int(const MonitorOptions&, const std::vector<std::string>&)>;

struct TrialSetup {
  RunFunction run;
  MonitorOptions options;
  std::vector<std::string> command;
};

struct TrialResult {
  Recipe recipe;
  int status = 0;  // As from wait.
  Report report;
  Profile profile;
  std::string out;
  std::string err;
  std::chrono::duration<double> took{};
  bool has_timed_out = false;
};

class Trial {
 public:
  // The caller has one thread, and has blocked SIGCHLD and SIGTERM.
  static absl::StatusOr<std::unique_ptr<Trial>> Start(const TrialSetup& setup, Recipe recipe,
                                                      SharedStage::Purpose purpose);

  explicit Trial(std::string folder) : folder_(std::move(folder)) {}

  // Ends it, if need be. None of its processes is left after that.
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  bool IsOver();
  auto Age() const { return std::chrono::steady_clock::now() - start_; }

  // Has the monitor report what stands, and end.
  void Interrupt() const;

  // What the monitor has saved so far.
  Report ReportSoFar() const;

  // Once it is over.
  TrialResult Finish() const;

 private:
  std::string folder_;
  std::shared_ptr<SharedStage> stage_;
  bool is_ctest_ = false;
  std::optional<std::chrono::duration<double>> timeout_;
  pid_t keeper_ = 0;
  std::optional<int> status_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::duration<double> took_{};
};

}  // namespace waitgraph
