#include "libwaitgraph/provoke/predictions.h"

#include <algorithm>

#include "libwaitgraph/model/sites.h"

namespace waitgraph {
namespace {

// One thread's part in a cycle. A writer that only queues has no inner lock.
struct CycleEdge {
  const Passage* outer = nullptr;
  const Passage* inner = nullptr;
  uint32_t outer_count = 0;  // Which of its passes it was, or 0.
  uint32_t inner_count = 0;
};

bool HasFrame(const Route& route, const Frame& frame) {
  return std::ranges::any_of(route.stack.frames, [&](const Frame& it) {
    return it.offset == frame.offset && it.module == frame.module;
  });
}

bool IsBetweenThreads(const Finding& prediction) {
  return prediction.kind == FindingKind::kLockOrder ||
         prediction.kind == FindingKind::kExecutorCycle ||
         std::ranges::count(prediction.facts, Relation::kAlsoTook, &Fact::relation) > 0;
}

class Planner {
 public:
  Planner(const Snapshot& snapshot, const Finding& prediction, const Profile& profile,
          const Recipe& base)
      : snapshot_(snapshot),
        facts_(prediction.facts),
        profile_(profile),
        cases_(ProfileCases(profile)),
        base_(base) {}

  std::vector<Plan> Take() { return std::move(plans_); }

  // The threads gather before their outer locks, where they are in nobody's way. Then each in turn
  // takes its own and waits before the next, until the last one closes the ring.
  void PlanCycle() {
    constexpr uint32_t kManyPasses = 16;
    std::vector<CycleEdge> edges = FindEdges();
    if (edges.size() < 2 || edges.front().inner == nullptr) return;
    const bool needs_counting = std::ranges::any_of(edges, [](const CycleEdge& edge) {
      return edge.outer_count > kManyPasses ||
             (edge.outer->count > kManyPasses && edge.outer->has_other_objects);
    });
    if (needs_counting) AddCycle(edges, /*counts=*/true);
    AddCycle(edges, /*counts=*/false);
    if (edges.back().inner == nullptr) return;
    std::ranges::reverse(edges);
    AddCycle(edges, /*counts=*/false);
  }

  // The other thread wants the lock only once the first has it and waits.
  void PlanWaitsUnderLock() {
    const Passage* wait = PassageAt(facts_.front(), PointKind::kJoin);
    if (wait == nullptr) wait = PassageAt(facts_.front(), PointKind::kWait);
    for (size_t i = 1; i < facts_.size(); ++i) {
      const Passage* other = facts_[i].relation == Relation::kAlsoTook
                                 ? PassageAt(facts_[i], PointKind::kLock)
                                 : nullptr;
      if (other == nullptr) continue;
      RecipeHold late = HoldAt(*other);
      if (wait != nullptr) late.awaited = profile_.DistinctPoint(*wait->route);
      const Passage* own = PassageAt(facts_[i - 1], PointKind::kLock);
      if (own == nullptr) {
        AddPlan({late}, {other});
        continue;
      }
      RecipeHold gate = HoldAt(*own);
      gate.partners = 2;
      AddPlan({gate, late}, {other, own});
    }
  }

  // An executor is held in its task, before it posts its own call.
  void PlanCalls() {
    for (const Fact& fact : facts_) {
      const Passage* post = IsPastWait(fact.relation) ? PassageAt(fact, PointKind::kLock) : nullptr;
      if (post != nullptr) AddPlan({HoldAt(*post)}, {post});
    }
  }

 private:
  // The earliest of that kind under the fact's site or, failing that, under its caller.
  const Passage* PassageAt(const Fact& fact, PointKind kind) const {
    constexpr size_t kCallersTried = 3;
    if (!fact.stack) return nullptr;
    const Stack& stack = snapshot_.stacks[*fact.stack];
    const int32_t tid = snapshot_.actors[fact.actor].tid;
    const auto weight = [&](const Passage& it) {
      return std::pair(profile_.threads[it.thread].tid != tid, it.first_us);
    };
    size_t tried = 0;
    for (const Frame& frame : std::span(stack.frames).subspan(SiteIndex(stack))) {
      if (frame.is_library) continue;
      const Passage* best = nullptr;
      for (const Passage& it : profile_.passages) {
        if (it.route != nullptr && it.route->point.kind == kind && HasFrame(*it.route, frame) &&
            (best == nullptr || weight(it) < weight(*best))) {
          best = &it;
        }
      }
      if (best != nullptr || ++tried == kCallersTried) return best;
    }
    return nullptr;
  }

  CycleEdge EdgeOf(const Fact& took, const Fact& holding) const {
    const auto address = [&](const Fact& fact) {
      return fact.resource ? Raw(snapshot_.resources[*fact.resource].address) : 0;
    };
    for (const stage::Nesting& it : profile_.nestings) {
      const Passage& inner = profile_.passages[it.inner];
      if (it.outer_lock == address(holding) && it.inner_lock == address(took) &&
          profile_.threads[inner.thread].tid == snapshot_.actors[took.actor].tid) {
        const Passage& outer = profile_.passages[it.outer];
        return {&outer, &inner,
                profile_.PassAtPoint(outer, it.outer_count, it.outer_turn, it.time_us),
                profile_.PassAtPoint(inner, it.inner_count, it.inner_turn, it.time_us)};
      }
    }
    // A condition wait takes its mutex back with no call to lock it.
    const Passage* inner = PassageAt(took, PointKind::kWait);
    if (const Passage* lock = PassageAt(took, PointKind::kLock);
        inner == nullptr || (lock != nullptr && lock->route->point.held > 0)) {
      inner = lock;
    }
    return inner != nullptr ? CycleEdge{PassageAt(holding, PointKind::kLock), inner} : CycleEdge{};
  }

  // Empty if one cannot be found. Those with no inner lock come last.
  std::vector<CycleEdge> FindEdges() const {
    std::vector<CycleEdge> edges;
    for (size_t i = 0; i < facts_.size(); ++i) {
      if (!OpensParagraph(facts_[i].relation)) continue;
      const bool holds = i + 1 < facts_.size() && facts_[i + 1].relation == Relation::kWhileHolding;
      edges.push_back(holds ? EdgeOf(facts_[i], facts_[i + 1])
                            : CycleEdge{PassageAt(facts_[i], PointKind::kLock)});
      if (edges.back().outer == nullptr) return {};
    }
    std::stable_partition(edges.begin(), edges.end(),
                          [](const CycleEdge& it) { return it.inner != nullptr; });
    return edges;
  }

  // With a count, it is for that pass of that thread alone.
  RecipeHold HoldAt(const Passage& passage, uint32_t count = 0) const {
    return {.at = profile_.DistinctPoint(*passage.route),
            .lineage = count != 0 ? profile_.threads[passage.thread].lineage : 0,
            .from = std::max(count, 1U),
            .repeats = count == 0};
  }

  void AddCycle(const std::vector<CycleEdge>& edges, bool counts) {
    const size_t size = edges.size();
    if (2 * size - 1 > stage::kMaxHolds) return;
    std::vector<RecipeHold> holds;
    std::vector<const Passage*> passages;
    for (const CycleEdge& edge : edges) {
      const size_t earlier = holds.size();
      passages.push_back(edge.outer);
      holds.push_back(HoldAt(*edge.outer, counts ? edge.outer_count : 0));
      holds.back().partners = earlier == 0 ? (1U << size) - 2 : ((1U << earlier) - 1) << size;
    }
    const CycleEdge& last = edges.back();
    for (const CycleEdge& edge : std::span(edges).first(size - 1)) {
      if (edge.inner == nullptr) return;
      holds.push_back(HoldAt(*edge.inner, counts ? edge.inner_count : 0));
      holds.back().awaited =
          profile_.DistinctPoint(*(last.inner != nullptr ? last.inner : last.outer)->route);
    }
    AddPlan(std::move(holds), passages, counts);
  }

  void AddPlan(std::vector<RecipeHold> holds, const std::vector<const Passage*>& passages,
               bool counts = false) {
    const size_t base_size = base_.holds.size();
    if (base_size + holds.size() > stage::kMaxHolds) return;
    const TestCase& test = passages.front()->test;
    Plan plan{.recipe = base_};
    uint64_t begin_us = UINT64_MAX;
    uint64_t end_us = 0;
    for (const Passage* passage : passages) {
      begin_us = std::min(begin_us, passage->first_us);
      end_us = std::max(end_us, passage->last_us);
    }
    const auto summary = cases_.find(test);
    if (summary != cases_.end()) {
      plan.recipe.tickers = summary->second.tickers;
      plan.span_us = summary->second.end_us - summary->second.begin_us;
    }
    // Threads are told apart by their order of creation, which the other cases have a part in.
    const bool can_narrow =
        std::ranges::count(passages, test, &Passage::test) == std::ssize(passages) &&
        !(counts && !test.gtest.empty());
    if (can_narrow) plan.recipe.test = test;
    for (RecipeHold& hold : holds) {
      hold.partners <<= base_size;
      hold.limit_ms = LimitToOutlast(2 * (end_us - begin_us) + kSlackUs);
      plan.recipe.holds.push_back(std::move(hold));
    }
    if (std::ranges::count(plans_, plan.recipe, &Plan::recipe) == 0)
      plans_.push_back(std::move(plan));
  }

  static constexpr uint64_t kSlackUs = 100'000;

  const Snapshot& snapshot_;
  const std::vector<Fact>& facts_;
  const Profile& profile_;
  std::map<TestCase, CaseProfile> cases_;
  const Recipe& base_;
  std::vector<Plan> plans_;
};

std::string DescribeSitter(const Profile& profile, size_t hold) {
  for (const stage::Event event : profile.events) {
    if (event.type == stage::Event::kSits && event.hold == hold)
      return profile.threads[profile.passages[event.sighting].thread].description;
  }
  return "a thread";
}

Obstacle ObstacleAt(const HoldTally& tally) {
  if (tally.sittings == 0) return Obstacle::kNotReached;
  if (tally.after_awaited > 0) return Obstacle::kMetHarmlessly;
  return tally.out_of_time > 0 ? Obstacle::kTimedOut : Obstacle::kOthersWaited;
}

}  // namespace

std::vector<Plan> PlansToSettle(const Snapshot& snapshot, const Finding& prediction,
                                const Profile& profile, const Recipe& base) {
  if (prediction.facts.empty() || !IsBetweenThreads(prediction)) return {};
  Planner planner(snapshot, prediction, profile, base);
  if (prediction.kind == FindingKind::kLockOrder) {
    planner.PlanCycle();
  } else if (prediction.kind == FindingKind::kExecutorCycle) {
    planner.PlanCalls();
  } else {
    planner.PlanWaitsUnderLock();
  }
  return planner.Take();
}

Settling::Settling(const Finding& prediction, size_t plan_count)
    : plans_left_(plan_count),
      obstacle_(!IsBetweenThreads(prediction) ? Obstacle::kNoRace
                : plan_count == 0             ? Obstacle::kNoPoint
                                              : Obstacle::kNotTried) {}

// The last hold is the one in whose window the other thread was to come. Each obstacle leaves more
// doubt than those before it, but for a run that never got there.
void Settling::NoteMiss(const Recipe& recipe, const Profile& profile) {
  --plans_left_;
  const size_t last = recipe.holds.size() - 1;
  Obstacle obstacle = ObstacleAt(profile.tally.holds[last]);
  for (size_t i = 0; i < last && obstacle == Obstacle::kOthersWaited; ++i) {
    if (recipe.holds[i].partners != 0 && profile.tally.holds[i].out_of_time > 0)
      obstacle = Obstacle::kTimedOut;
  }
  if (obstacle <= obstacle_) return;
  obstacle_ = obstacle;
  thread_ = DescribeSitter(profile, last);
  held_at_ = recipe.holds[last].at;
}

void Settling::Conclude(Finding& prediction) const {
  const bool is_apart = obstacle_ == Obstacle::kOthersWaited;
  prediction.severity = Severity::kHint;
  prediction.outcome =
      is_apart && plans_left_ == 0 ? Settlement::kKeptApart : Settlement::kUndecided;
  prediction.outcome_reason = DescribeObstacle(
      is_apart && plans_left_ > 0 ? Obstacle::kNotTried : obstacle_, thread_, held_at_);
}

}  // namespace waitgraph
