// A profile summed up by test and by point, for the tests in which threads could meet.
#pragma once

#include <map>
#include <set>

#include "libwaitgraph/provoke/profile.h"

namespace waitgraph {

struct PointUse {
  std::set<HoldPoint> with_callers;
  std::set<size_t> threads;
  std::set<uint64_t> objects;    // The first of each thread and route.
  std::set<HoldPoint> sections;  // Where the outermost lock was taken.
  bool is_on_worker = false;
  bool is_users = false;
  bool leads_to_wait = false;
  uint32_t most_passes = 0;  // Of one thread.
  uint64_t first_us = UINT64_MAX;
};

struct CaseProfile {
  std::map<HoldPoint, PointUse> points;  // By their sites.
  Tickers tickers = Tickers::kNone;
  uint64_t begin_us = UINT64_MAX;
  uint64_t end_us = 0;

  // For a hold that is to last from then until the other threads are done.
  uint32_t LimitFrom(uint64_t time_us) const;
};

// A command that is no test runner has one case, with no name.
std::map<TestCase, CaseProfile> ProfileCases(const Profile& profile);

}  // namespace waitgraph
