// The recipes that are still to be tried, likeliest first. It learns from each run.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "libwaitgraph/provoke/cases.h"

namespace waitgraph {

struct Plan {
  Recipe recipe;
  std::optional<size_t> prediction;  // That it is to settle.
  std::optional<HoldPoint> swept;    // The site that it tries, with its last hold.
  uint32_t most_passes = 0;          // Of a thread there, when unsteered.
  uint64_t span_us = 0;              // Of its test.
  int rank = 0;
};

class Agenda {
 public:
  explicit Agenda(uint64_t seed) : seed_(seed) {}

  // Plans a sweep of each point that is new. `tried` is what the run followed, so that a point that
  // a hold has brought to light is swept along with that hold.
  void Learn(const Profile& profile, const Plan& tried);

  // These come before all others, in the order given.
  void AddUrgent(Plan plan);

  std::optional<Plan> Next();

  // A hold has let a wait time out that was a deadline after all.
  void DistrustTickers() { trusts_tickers_ = false; }

  uint64_t point_count() const { return cases_with_point_.size(); }
  uint64_t tried_count() const { return tried_.size(); }
  void CountAsTried(const Recipe& recipe);

 private:
  void Add(Plan plan);
  void PlanSweeps(const HoldPoint& site, const PointUse& use, const CaseProfile& summary,
                  Plan plan);
  void PlanFarewells(const Profile& profile, const CaseProfile& summary, Plan plan);
  void PlanPairs(const CaseProfile& summary, const Plan& base, size_t most_points);
  void PlanLatePasses(const Profile& profile, const Plan& tried);

  uint64_t seed_;
  std::map<std::tuple<int, uint64_t, std::string>, Plan> plans_;
  std::set<std::string> planned_;
  std::set<std::pair<TestCase, HoldPoint>> known_;
  std::set<std::pair<TestCase, HoldPoint>> bidden_farewell_;
  std::map<HoldPoint, int> cases_with_point_;
  std::set<HoldPoint> tried_;
  uint64_t urgent_count_ = 0;
  bool trusts_tickers_ = true;
};

}  // namespace waitgraph
