// Settles a warning or a hint: which holds would make it happen, and what it means if they do not.
#pragma once

#include <vector>

#include "libwaitgraph/model/finding.h"
#include "libwaitgraph/provoke/agenda.h"
#include "libwaitgraph/report/recipes.h"

namespace waitgraph {

// Best first. `profile` is of the run that made the prediction, and `base` what that followed.
std::vector<Plan> PlansToSettle(const Snapshot& snapshot, const Finding& prediction,
                                const Profile& profile, const Recipe& base);

class Settling {
 public:
  Settling(const Finding& prediction, size_t plan_count);

  // One of its plans has been followed, and nothing has hung.
  void NoteMiss(const Recipe& recipe, const Profile& profile);

  // Makes it a hint, with its outcome.
  void Conclude(Finding& prediction) const;

 private:
  size_t plans_left_;
  Obstacle obstacle_;
  std::string thread_;
  HoldPoint held_at_;
};

}  // namespace waitgraph
