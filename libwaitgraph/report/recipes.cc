#include "libwaitgraph/report/recipes.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "libwaitgraph/report/describe.h"

namespace waitgraph {
namespace {

// Follows "before it" or "after it".
struct PointWords {
  bool is_before;
  std::string_view act;
};

PointWords WordsOfPoint(const HoldPoint& point) {
  switch (point.kind) {
    // clang-format off
    case PointKind::kLock: return {true, point.held > 0 ? "takes the inner lock" : "locks"};
    case PointKind::kUnlock: return {true, "unlocks"};
    case PointKind::kUnlocked: return {false, "unlocks"};
    case PointKind::kWait: return {true, "waits"};
    case PointKind::kWoken: return {false, "is woken"};
    case PointKind::kTimedOut: return {false, "times out"};
    case PointKind::kSignal: case PointKind::kBroadcast: return {true, "signals"};
    case PointKind::kSignalled: return {false, "signals"};
    case PointKind::kStart: return {false, "is started"};
    case PointKind::kCreated: return {false, "starts a thread"};
    case PointKind::kJoin: return {true, "joins"};
    case PointKind::kFork: return {true, "forks"};
    case PointKind::kAllocate: return {true, "allocates"};
    case PointKind::kAnnotation: return {true, "passes the annotation"};
    case PointKind::kExit: break;
      // clang-format on
  }
  return {true, "exits"};
}

std::string DescribePlaces(const HoldPoint& point) {
  std::vector<std::string> places;
  for (const CodePlace& place : point.places) {
    places.push_back(place.line > 0 ? fmt::format("{}:{}", place.file, place.line)
                                    : fmt::format("{}+{:#x}", place.file, Raw(place.offset)));
  }
  if (places.size() < 2) return places.empty() ? "its exit" : places[0];
  return fmt::format("{} (from {})", places[0], places[1]);
}

// One line may take two locks.
std::string DescribeTarget(const HoldPoint& point) {
  const bool is_nested = point.kind == PointKind::kLock && point.held > 0;
  return (is_nested ? "the inner lock at " : "") + DescribePlaces(point);
}

std::string OrAnother(const std::string& thread) {
  return thread.empty() ? "another thread" : thread;
}

std::string DescribeEndOfHold(const Recipe& recipe, size_t position,
                              std::span<const HoldCast> cast) {
  const RecipeHold& hold = recipe.holds[position];
  std::vector<std::string> ends;
  for (size_t i = 0; i < recipe.holds.size(); ++i) {
    if ((hold.partners >> i & 1) == 0) continue;
    ends.push_back(fmt::format("{} has reached {}", OrAnother(cast[i].held),
                               DescribeTarget(recipe.holds[i].at)));
  }
  if (hold.awaited) {
    const bool is_past = !WordsOfPoint(*hold.awaited).is_before;
    ends.push_back(fmt::format("{} has {} {}", OrAnother(cast[position].passer),
                               is_past ? "passed" : "reached", DescribeTarget(*hold.awaited)));
  }
  return ends.empty() ? "no other thread can move" : JoinWords(ends, ends.size());
}

std::string QuotedForShell(const std::string& word) {
  constexpr std::string_view kSafe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
  if (!word.empty() && word.find_first_not_of(kSafe) == std::string::npos) return word;
  return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

}  // namespace

std::string DescribePoint(const HoldPoint& point) {
  const auto [is_before, act] = WordsOfPoint(point);
  return fmt::format("{} it {}{}", is_before ? "before" : "after", act,
                     point.places.empty() ? "" : " at " + DescribePlaces(point));
}

std::vector<std::string> ExplainRecipe(const Recipe& recipe, std::span<const HoldCast> cast) {
  std::vector<std::string> steps;
  for (size_t i = 0; i < recipe.holds.size(); ++i) {
    const RecipeHold& hold = recipe.holds[i];
    const bool is_each_time = hold.repeats && hold.partners == 0 && !hold.awaited;
    std::string when = is_each_time ? ", each time" : "";
    if (hold.from > 1) when += fmt::format(", {} pass {}", hold.repeats ? "from" : "on", hold.from);
    steps.push_back(fmt::format("Hold {} {}{}, until {}.",
                                cast[i].held.empty() ? "a thread" : cast[i].held,
                                DescribePoint(hold.at), when, DescribeEndOfHold(recipe, i, cast)));
  }
  return steps;
}

std::string DescribeReplays(const Finding& finding) {
  if (finding.recipe_steps.empty()) return "It happens with no thread held:";
  const Replays replays = finding.replays.value_or(Replays());
  if (replays.tried == 0) return "To make it happen again (not replayed yet):";
  if (replays.struck == 0) {
    return fmt::format("It came by chance: this run's holds brought it back in none of {}:",
                       Counted(replays.tried, "replay"));
  }
  return fmt::format("To make it happen again (it did in {} of {}):", replays.struck,
                     Counted(replays.tried, "replay"));
}

std::string ReplayCommand(const Finding& finding, std::span<const std::string> command) {
  std::string line = fmt::format("waitgraph run --recipe {} --", QuotedForShell(finding.recipe));
  for (const std::string& word : command) line += " " + QuotedForShell(word);
  return command.empty() ? line + " COMMAND" : line;
}

std::string DescribeSettlement(const Finding& hint) {
  if (!hint.outcome) return "";
  return fmt::format("{}: {}.", hint.outcome == Settlement::kKeptApart ? "Kept apart" : "Undecided",
                     hint.outcome_reason);
}

std::string DescribeObstacle(Obstacle obstacle, const std::string& thread,
                             const HoldPoint& held_at) {
  const std::string hold = fmt::format("{} was held {}", thread, DescribePoint(held_at));
  switch (obstacle) {
    case Obstacle::kNotTried:
      return "the search ended before its turn";
    case Obstacle::kNoRace:
      return "no other thread was seen to have a part in it, so no hold could bring it about";
    case Obstacle::kNoPoint:
      return "its places are no points at which a thread can be held";
    case Obstacle::kNotReached:
      return "no thread came back to its places in the steered runs";
    case Obstacle::kOthersWaited:
      return fmt::format(
          "while {}, no other thread could go on to its own part, so something orders the two",
          hold);
    case Obstacle::kTimedOut:
      return fmt::format("{} for as long as it could be, and the other did not come", hold);
    case Obstacle::kMetHarmlessly:
      break;
  }
  return fmt::format("{} and the other came, but nothing hung; they may have had other objects",
                     hold);
}

std::string DescribeSearch(const SearchSummary& search) {
  return fmt::format("{}, {} of {} tried", Counted(search.runs, "run"), search.points_tried,
                     Counted(search.points, "point"));
}

}  // namespace waitgraph
