// `waitgraph provoke`: runs a command again and again, steering it towards a hang.
#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "libwaitgraph/provoke/trial.h"

namespace waitgraph {

struct SearchOptions {
  uint64_t runs = 100;
  std::optional<std::chrono::duration<double>> budget;
  uint64_t jobs = 1;
  uint64_t seed = 0;
  bool keeps_going = false;
};

// Whom a search tells of its course.
class SearchAudience {
 public:
  SearchAudience() = default;
  SearchAudience(const SearchAudience&) = delete;
  SearchAudience& operator=(const SearchAudience&) = delete;
  virtual ~SearchAudience() = default;

  virtual void OnProgress(const SearchSummary& summary, bool is_replaying) = 0;

  // The unsteered run has not ended, and may never.
  virtual void OnSuspicion(const Finding& finding) = 0;
  virtual void OnLongRun() = 0;

  // The run's report has only the new findings, each with its recipe.
  virtual void OnFindings(const TrialResult& run) = 0;

  // Nothing was steered, because the command has failed by itself or has nothing to steer.
  virtual void OnOnlyRun(const TrialResult& run) = 0;
};

struct SearchResult {
  Report report;
  int own_status = 0;                // As from wait, of the unsteered run.
  int interruption = 0;              // The signal that has ended the search, or 0.
  bool is_budget_too_small = false;  // For the unsteered run.
  std::string failed_recipe;         // Of the first steered run that failed with no finding.
};

absl::StatusOr<SearchResult> Search(TrialSetup setup, const SearchOptions& options,
                                    SearchAudience& audience);

}  // namespace waitgraph
