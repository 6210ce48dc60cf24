#include "libwaitgraph/provoke/refinement.h"

#include <algorithm>
#include <map>
#include <set>

namespace waitgraph {
namespace {

using stage::Event;

// By their positions among the events.
struct Window {
  size_t begin;
  size_t end;
};

class EventLog {
 public:
  explicit EventLog(const Profile& profile) : profile_(profile), events_(profile.events) {}

  const Passage& PassageOf(size_t event) const {
    return profile_.passages[events_[event].sighting];
  }

  // Of the last sitting at that hold.
  std::optional<Window> WindowOf(size_t hold) const {
    std::optional<Window> window;
    for (size_t i = 0; i < events_.size(); ++i) {
      if (events_[i].type == Event::kSits && events_[i].hold == hold) window = {i, events_.size()};
      if (events_[i].type == Event::kRises && events_[i].hold == hold && window) window->end = i;
    }
    return window;
  }

  // How often the event's thread had come to the point by then.
  uint32_t PassesUpTo(size_t event, const HoldPoint& point) const {
    std::map<uint32_t, uint32_t> by_sighting;
    for (const Event& it : std::span(events_).first(event + 1)) {
      if (it.type == Event::kPasses) ++by_sighting[it.sighting];
    }
    uint32_t count = 0;
    for (const auto& [row, passes] : by_sighting) {
      const Passage& passage = profile_.passages[row];
      if (passage.thread == PassageOf(event).thread && passage.route->IsAt(point)) count += passes;
    }
    return std::max(count, 1U);
  }

  // What the other threads did in the window. Allocations would say little to a reader.
  std::vector<size_t> OthersIn(Window window) const {
    std::vector<size_t> others;
    for (size_t i = window.begin; i < window.end; ++i) {
      if (IsTelling(i) && PassageOf(i).thread != PassageOf(window.begin).thread)
        others.push_back(i);
    }
    return others;
  }

  // The last point to which another thread came for the first time in the window. A heartbeat
  // repeats itself, so it is seldom that.
  std::optional<size_t> LastNewsIn(Window window) const {
    std::set<uint32_t> seen;
    std::optional<size_t> news;
    for (const size_t i : OthersIn(window)) {
      const bool is_worse = news && PassageOf(*news).route->is_users &&
                            !PassageOf(i).route->is_users &&
                            PassageOf(i).route->point.kind != PointKind::kExit;
      if (seen.insert(events_[i].sighting).second && !is_worse) news = i;
    }
    return news;
  }

  // Where a thread that acts in the window can wait for that to begin. It may do something that has
  // no point, such as drop a reference, so its last point before the window is best.
  size_t GateBefore(size_t first_in_window) const {
    for (size_t i = first_in_window; i-- > 0;) {
      if (!IsTelling(i) || PassageOf(i).thread != PassageOf(first_in_window).thread) continue;
      const HoldPoint& point = PassageOf(i).route->point;
      const bool is_past_its_act =
          point.kind == PointKind::kUnlocked || point.kind == PointKind::kSignalled ||
          point.kind == PointKind::kCreated || point.kind == PointKind::kStart;
      return is_past_its_act && point.held == 0 ? i : first_in_window;
    }
    return first_in_window;
  }

 private:
  bool IsTelling(size_t event) const {
    return events_[event].type == Event::kPasses &&
           PassageOf(event).route->point.kind != PointKind::kAllocate;
  }

  const Profile& profile_;
  const std::vector<Event>& events_;
};

// `kept` has a bit for each hold.
Recipe WithOnly(Recipe recipe, uint32_t kept) {
  for (size_t i = recipe.holds.size(); i-- > 0;) {
    if ((kept >> i & 1) != 0) continue;
    recipe.holds.erase(recipe.holds.begin() + static_cast<ptrdiff_t>(i));
    for (RecipeHold& hold : recipe.holds)
      hold.partners = (hold.partners & ((1U << i) - 1)) | (hold.partners >> (i + 1) << i);
  }
  return recipe;
}

// For a recipe of one hold. Each thread that has news in its window is kept from passing it by.
Recipe WithGates(Recipe recipe, const Profile& profile, Window window) {
  const EventLog log(profile);
  const std::vector<size_t> others = log.OthersIn(window);
  std::vector<size_t> firsts;
  for (const size_t event : others) {
    const auto is_same = [&](size_t it) {
      return log.PassageOf(it).thread == log.PassageOf(event).thread;
    };
    if (std::ranges::none_of(firsts, is_same)) firsts.push_back(event);
  }
  std::vector<RecipeHold> gates;
  for (const size_t first : firsts) {
    const size_t event = log.GateBefore(first);
    const Passage& passage = log.PassageOf(event);
    // One that starts or is woken there follows another thread, which has the gate.
    const PointKind kind = log.PassageOf(first).route->point.kind;
    if (kind == PointKind::kStart || kind == PointKind::kWoken || kind == PointKind::kTimedOut ||
        gates.size() + 1 == kMostHoldsWithGates) {
      continue;
    }
    const HoldPoint point = passage.route->Site();
    gates.push_back({.at = point,
                     .lineage = profile.threads[passage.thread].lineage,
                     .from = log.PassesUpTo(event, point),
                     .limit_ms = recipe.holds.front().limit_ms});
  }
  for (RecipeHold& gate : gates) gate.partners = 1U << gates.size();
  recipe.holds.insert(recipe.holds.begin(), gates.begin(), gates.end());
  return recipe;
}

}  // namespace

std::vector<Recipe> ExactRecipes(const Recipe& plan, const Profile& profile) {
  std::vector<size_t> origins;
  uint32_t taken = 0;
  for (size_t i = 0; i < plan.holds.size(); ++i) {
    if (profile.tally.holds[i].sittings == 0) continue;
    origins.push_back(i);
    taken |= 1U << i;
  }
  const Recipe used = WithOnly(plan, taken);
  const EventLog log(profile);
  Recipe awaiting = used;
  Recipe pinned = used;
  std::optional<Window> window;
  for (size_t i = 0; i < used.holds.size() && profile.has_all_events; ++i) {
    window = log.WindowOf(origins[i]);
    if (!window || used.holds[i].partners != 0 || used.holds[i].awaited) continue;
    if (const std::optional<size_t> news = log.LastNewsIn(*window))
      awaiting.holds[i].awaited = pinned.holds[i].awaited = log.PassageOf(*news).route->Site();
    pinned.holds[i].repeats = false;
    pinned.holds[i].from = log.PassesUpTo(window->begin, used.holds[i].at);
  }
  std::vector<Recipe> recipes;
  const auto add = [&](const Recipe& recipe) {
    if (std::ranges::count(recipes, recipe) == 0) recipes.push_back(recipe);
  };
  if (used.holds.size() == 1 && window) {
    add(WithGates(pinned, profile, *window));
    add(WithGates(awaiting, profile, *window));
  }
  add(pinned);
  add(awaiting);
  add(used);
  return recipes;
}

Recipe WithoutHold(Recipe recipe, size_t hold) {
  uint32_t kept = 0;
  for (size_t i = 0; i < recipe.holds.size(); ++i) {
    if (i != hold && recipe.holds[i].partners != 1U << hold) kept |= 1U << i;
  }
  return WithOnly(std::move(recipe), kept);
}

bool IsGate(const Recipe& recipe, size_t hold) {
  for (size_t i = 0; i < recipe.holds.size(); ++i) {
    const bool is_awaited = (recipe.holds[hold].partners >> i & 1) != 0;
    if (is_awaited && (recipe.holds[i].partners >> hold & 1) == 0) return true;
  }
  return false;
}

std::vector<HoldCast> CastOf(const Recipe& recipe, const Profile& profile) {
  const EventLog log(profile);
  const auto describe = [&](const Passage& it) { return profile.threads[it.thread].description; };
  std::vector<HoldCast> cast(recipe.holds.size());
  for (size_t i = 0; i < cast.size(); ++i) {
    const RecipeHold& hold = recipe.holds[i];
    const std::optional<Window> window = log.WindowOf(i);
    // A gate may not have been needed, and the events may have been too many.
    const Passage* held = window ? &log.PassageOf(window->begin) : nullptr;
    for (const Passage& it : profile.passages) {
      if (held == nullptr && it.route != nullptr && it.route->IsAt(hold.at) &&
          (hold.lineage == 0 || hold.lineage == profile.threads[it.thread].lineage)) {
        held = &it;
      }
    }
    if (held != nullptr) cast[i].held = describe(*held);
    for (const Passage& it : profile.passages) {
      if (hold.awaited && it.route != nullptr && it.route->IsAt(*hold.awaited) &&
          (held == nullptr || it.thread != held->thread)) {
        cast[i].passer = describe(it);
      }
    }
  }
  return cast;
}

const Passage* LastHeldPassage(const Profile& profile) {
  const auto last = std::find_if(profile.events.rbegin(), profile.events.rend(),
                                 [](const Event& it) { return it.type == Event::kSits; });
  return last != profile.events.rend() ? &profile.passages[last->sighting] : nullptr;
}

}  // namespace waitgraph
