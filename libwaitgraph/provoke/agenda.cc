#include "libwaitgraph/provoke/agenda.h"

#include <algorithm>
#include <random>

#include "libwaitgraph/provoke/farewells.h"
#include "libwaitgraph/report/recipe_text.h"

namespace waitgraph {
namespace {

// A lower rank is tried sooner. Those of sweeps are in RankOfSweep.
constexpr int kFarewellRank = 11;
constexpr int kGuardedFarewellRank = 45;
constexpr int kTellingPairRank = 12;
constexpr int kAnyPairRank = 70;
constexpr int kForLatePasses = 15;
constexpr int kForOneCaller = 25;
constexpr int kForEachEarlierCase = 12;
constexpr int kForSystemCode = 40;
constexpr int kForUnrelatedPair = 10;
constexpr size_t kDeepestBase = 2;

// Lost wake-ups lie just before a wait, and a teardown overtakes a worker in the middle of a task.
int RankOfSweep(const HoldPoint& point, const PointUse& use) {
  const int on_main = use.is_on_worker ? 0 : 4;
  switch (point.kind) {
    case PointKind::kWait:
      return (point.held > 0 ? 10 : 22) + on_main;
    case PointKind::kLock:
      return (use.leads_to_wait ? 11 : point.held == 0 ? 20 : 23) + on_main;
    case PointKind::kAnnotation:
      return 20 + on_main;
    case PointKind::kStart:
      return 26;
    case PointKind::kWoken:
    case PointKind::kTimedOut:
    case PointKind::kUnlocked:
    case PointKind::kFork:
      return 28 + on_main;
    case PointKind::kAllocate:
      return use.is_on_worker && point.held == 0 ? 29 : 50;
    case PointKind::kSignal:
    case PointKind::kBroadcast:
    case PointKind::kCreated:
      return point.held == 0 ? 30 : 40;
    case PointKind::kUnlock:
    case PointKind::kSignalled:
      return 38 + on_main;
    case PointKind::kJoin:
    case PointKind::kExit:
      break;
  }
  return 55;
}

int RankAfterCases(int earlier_cases) {
  constexpr int kMostCasesCounted = 4;
  return kForEachEarlierCase * std::min(earlier_cases, kMostCasesCounted);
}

bool ShareAnObject(const PointUse& one, const PointUse& other) {
  return std::ranges::any_of(one.objects, [&](uint64_t it) { return other.objects.contains(it); });
}

bool CanBeTwoThreads(const PointUse& one, const PointUse& other) {
  return one.threads.size() > 1 || one.threads != other.threads;
}

using Pair = std::pair<HoldPoint, HoldPoint>;

// One signal serves waiters of two kinds. It goes astray if the right one has come late.
void FindAstraySignals(const CaseProfile& summary, std::vector<Pair>& pairs) {
  for (const auto& [signal, signal_use] : summary.points) {
    if (signal.kind != PointKind::kSignal) continue;
    std::vector<const PointUse*> waits;
    for (const auto& [wait, use] : summary.points) {
      if (wait.kind == PointKind::kWait && ShareAnObject(use, signal_use)) waits.push_back(&use);
    }
    if (waits.size() < 2) continue;
    const HoldPoint& before = signal_use.sections.empty() ? signal : *signal_use.sections.begin();
    for (const PointUse* wait : waits) {
      for (const HoldPoint& section : wait->sections) pairs.emplace_back(section, before);
    }
  }
}

// A fork that waits until another thread holds a lock leaves that locked in the child.
void FindForksUnderLocks(const CaseProfile& summary, std::vector<Pair>& pairs) {
  for (const auto& [fork, fork_use] : summary.points) {
    if (fork.kind != PointKind::kFork) continue;
    for (const auto& [unlock, use] : summary.points) {
      if (unlock.kind == PointKind::kUnlock && use.is_on_worker && CanBeTwoThreads(use, fork_use))
        pairs.emplace_back(fork, unlock);
    }
  }
}

// Limits follow the clock, so they are no part of what a plan is.
std::string KeyOfRecipe(Recipe recipe) {
  for (RecipeHold& hold : recipe.holds) hold.limit_ms = 0;
  recipe.tickers = Tickers::kNone;
  return FormatRecipe(recipe);
}

}  // namespace

void Agenda::Learn(const Profile& profile, const Plan& tried) {
  constexpr size_t kFewCases = 4;
  constexpr size_t kPairedInFewCases = 24;
  constexpr size_t kPairedInManyCases = 8;
  const std::map<TestCase, CaseProfile> cases = ProfileCases(profile);
  const bool is_first = known_.empty();
  for (const auto& [test, summary] : cases) {
    // What comes between the cases of a narrowed run was seen in the whole one.
    if (!tried.recipe.test.name().empty() && test != tried.recipe.test) continue;
    Plan base{.recipe = {.test = test, .tickers = summary.tickers},
              .span_us = summary.end_us - summary.begin_us};
    if (tried.recipe.holds.size() <= kDeepestBase) base.recipe.holds = tried.recipe.holds;
    base.rank = static_cast<int>(base.recipe.holds.size());
    PlanFarewells(profile, summary, base);
    for (const auto& [site, use] : summary.points) {
      if (known_.emplace(test, site).second) PlanSweeps(site, use, summary, base);
    }
    if (is_first)
      PlanPairs(summary, base, cases.size() <= kFewCases ? kPairedInFewCases : kPairedInManyCases);
  }
  PlanLatePasses(profile, tried);
}

void Agenda::PlanSweeps(const HoldPoint& site, const PointUse& use, const CaseProfile& summary,
                        Plan plan) {
  plan.rank += RankOfSweep(site, use) + (use.is_users ? 0 : kForSystemCode) +
               RankAfterCases(cases_with_point_[site]++);
  plan.swept = site;
  plan.most_passes = use.most_passes;
  plan.recipe.holds.push_back(
      {.at = site, .repeats = true, .limit_ms = summary.LimitFrom(use.first_us)});
  Add(plan);
  if (use.with_callers.size() < 2) return;
  plan.rank += kForOneCaller;
  plan.most_passes = 0;
  for (const HoldPoint& point : use.with_callers) {
    plan.recipe.holds.back().at = point;
    Add(plan);
  }
}

void Agenda::PlanFarewells(const Profile& profile, const CaseProfile& summary, Plan plan) {
  for (Farewell& farewell : FindFarewells(profile, plan.recipe.test, summary)) {
    if (!bidden_farewell_.emplace(plan.recipe.test, farewell.wait).second) continue;
    const auto cases = cases_with_point_.find(farewell.wait);
    plan.rank = (farewell.follows_unlock ? kGuardedFarewellRank : kFarewellRank) +
                (summary.points.at(farewell.wait).is_users ? 0 : kForSystemCode) +
                RankAfterCases(cases != cases_with_point_.end() ? cases->second : 0);
    plan.recipe.holds = std::move(farewell.holds);
    Add(plan);
  }
}

// Both are held, and the first goes on first.
void Agenda::PlanPairs(const CaseProfile& summary, const Plan& base, size_t most_points) {
  const uint32_t limit = summary.LimitFrom(summary.begin_us);
  const auto add = [&](const HoldPoint& first, const HoldPoint& second, int rank) {
    Plan plan = base;
    plan.rank = rank;
    const bool is_fork = first.kind == PointKind::kFork;
    plan.recipe.holds = {{.at = first, .partners = is_fork ? 2U : 0U, .limit_ms = limit},
                         {.at = second, .repeats = is_fork, .limit_ms = 2 * limit}};
    Add(std::move(plan));
  };
  std::vector<Pair> telling;
  FindAstraySignals(summary, telling);
  FindForksUnderLocks(summary, telling);
  int rank = kTellingPairRank;
  for (const auto& [first, second] : telling) add(first, second, rank++);

  std::multimap<int, const std::pair<const HoldPoint, PointUse>*> best;
  for (const auto& entry : summary.points) {
    best.emplace(
        RankOfSweep(entry.first, entry.second) + (entry.second.is_users ? 0 : kForSystemCode),
        &entry);
    if (best.size() > most_points) best.erase(std::prev(best.end()));
  }
  for (const auto& [first_rank, first] : best) {
    for (const auto& [second_rank, second] : best) {
      if (!CanBeTwoThreads(first->second, second->second)) continue;
      add(first->first, second->first,
          kAnyPairRank + (first_rank + second_rank) / 8 +
              (ShareAnObject(first->second, second->second) ? 0 : kForUnrelatedPair));
    }
  }
}

// A hold that was used up early has not seen the last passes, which are those beside a teardown.
void Agenda::PlanLatePasses(const Profile& profile, const Plan& tried) {
  if (!tried.swept || profile.is_spent.empty() || !profile.is_spent.back()) return;
  const uint32_t sittings = profile.tally.holds[profile.is_spent.size() - 1].sittings;
  for (const uint32_t from : {tried.most_passes - 1, tried.most_passes / 2}) {
    if (tried.most_passes < 2 || from <= sittings) continue;
    Plan late = tried;
    late.recipe.holds.back().from = from;
    late.most_passes = 0;
    late.rank += from == tried.most_passes - 1 ? kForLatePasses : 2 * kForLatePasses;
    Add(std::move(late));
  }
}

void Agenda::Add(Plan plan) {
  std::string key = KeyOfRecipe(plan.recipe);
  if (!planned_.insert(key).second) return;
  // The standard fixes what seed_seq gives, as it does not for std::hash.
  std::vector<uint32_t> words(key.begin(), key.end());
  words.insert(words.end(), {static_cast<uint32_t>(seed_), static_cast<uint32_t>(seed_ >> 32)});
  std::array<uint32_t, 1> lot{};
  std::seed_seq(words.begin(), words.end()).generate(lot.begin(), lot.end());
  const int rank = plan.rank;
  plans_[{rank, lot[0], std::move(key)}] = std::move(plan);
}

void Agenda::AddUrgent(Plan plan) {
  planned_.insert(KeyOfRecipe(plan.recipe));
  plans_[{-1, urgent_count_++, ""}] = std::move(plan);
}

std::optional<Plan> Agenda::Next() {
  if (plans_.empty()) return std::nullopt;
  Plan plan = std::move(plans_.extract(plans_.begin()).mapped());
  if (!trusts_tickers_) plan.recipe.tickers = Tickers::kNone;
  return plan;
}

void Agenda::CountAsTried(const Recipe& recipe) {
  for (const RecipeHold& hold : recipe.holds) {
    HoldPoint site = hold.at;
    site.places.resize(std::min<size_t>(site.places.size(), 1));
    if (cases_with_point_.contains(site)) tried_.insert(std::move(site));
  }
}

}  // namespace waitgraph
