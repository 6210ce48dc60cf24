// The last signal of a condition, which usually tells its waiters to stop.
#pragma once

#include <vector>

#include "libwaitgraph/provoke/cases.h"

namespace waitgraph {

// Brings a waiter between its check and its wait just as the signaller sets its flag. One hold does
// that only by luck, since the waiter is usually asleep by then.
struct Farewell {
  HoldPoint wait;
  std::vector<RecipeHold> holds;
  bool follows_unlock = false;  // So the flag was probably set under that lock.
};

std::vector<Farewell> FindFarewells(const Profile& profile, const TestCase& test,
                                    const CaseProfile& summary);

}  // namespace waitgraph
