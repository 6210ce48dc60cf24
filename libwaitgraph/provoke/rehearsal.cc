#include "libwaitgraph/provoke/rehearsal.h"

#include "libwaitgraph/provoke/refinement.h"

namespace waitgraph {
namespace {

uint64_t AffordableReplays(std::chrono::duration<double> run) {
  constexpr std::chrono::milliseconds kQuickRun{500};
  constexpr std::chrono::seconds kSlowRun{2};
  return run < kQuickRun ? 10 : run < kSlowRun ? 5 : 2;
}

}  // namespace

Rehearsed Rehearsal::Settle(const TrialResult& first, Rehearsed best, uint32_t timeout_s) {
  timeout_s_ = timeout_s;
  const uint64_t times = AffordableReplays(first.took);
  for (Recipe& recipe : ExactRecipes(first.recipe, first.profile)) {
    Rehearsed candidate{std::move(recipe)};
    const bool is_sure = Replay(candidate, times, /*demands_all=*/true);
    if (is_sure || candidate.replays.struck > best.replays.struck) best = std::move(candidate);
    if (!is_sure) continue;
    Shrink(best, times);
    // The luckiest of several must show that it was no luck.
    if (Replay(best, times, /*demands_all=*/false)) return best;
  }
  if (best.replays.tried < times) Replay(best, times - best.replays.tried, /*demands_all=*/false);
  return best;
}

void Rehearsal::Shrink(Rehearsed& best, uint64_t times) {
  for (size_t hold = 0; hold < best.recipe.holds.size();) {
    Rehearsed smaller{WithoutHold(best.recipe, hold)};
    const bool is_too_long = best.recipe.holds.size() > kMostHoldsWithGates;
    if ((is_too_long || !IsGate(best.recipe, hold)) && !smaller.recipe.holds.empty() &&
        Replay(smaller, times, /*demands_all=*/true)) {
      best = std::move(smaller);
    } else {
      ++hold;
    }
  }
}

bool Rehearsal::Replay(Rehearsed& candidate, uint64_t times, bool demands_all) {
  Recipe timed = candidate.recipe;
  timed.timeout_s = timeout_s_;
  bool has_missed = false;
  for (uint64_t started = 0, ended = 0; ended < times && !(has_missed && demands_all); ++ended) {
    while (started < times && runner_.HasRoom() &&
           runner_.Start(timed, SharedStage::Purpose::kReplay)) {
      ++started;
    }
    std::optional<TrialResult> result = runner_.Await();
    if (!result) break;
    ++replays_;
    ++candidate.replays.tried;
    if (!strikes_(*result)) {
      has_missed = true;
    } else if (candidate.replays.struck++ == 0) {
      candidate.steps = ExplainRecipe(candidate.recipe, CastOf(candidate.recipe, result->profile));
    }
  }
  runner_.AbandonAll();
  return !has_missed && !runner_.IsStopped();
}

}  // namespace waitgraph
