#include "libwaitgraph/provoke/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "libwaitgraph/analysis/hints.h"
#include "libwaitgraph/ledger/ledger.h"
#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/monitor/steering/staged_files.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using RoutePointer = std::shared_ptr<const Route>;

// The runs of a search take mostly the same routes, and naming their frames is slow.
RoutePointer ReadRoute(const stage::Path& path, std::span<const stage::Module> modules) {
  using Steps = std::vector<std::pair<StagedFile*, uint64_t>>;
  static auto& known = *new std::map<std::tuple<PointKind, uint8_t, Steps>, RoutePointer>();
  if (path.key == 0 || static_cast<size_t>(path.point.kind) >= kPointKindRows.size())
    return nullptr;
  Steps steps;
  for (const stage::Frame frame :
       std::span(path.frames, std::min<size_t>(path.depth, stage::kMaxFrames))) {
    if (frame.module < modules.size())
      steps.emplace_back(&StagedFile::Of(modules[frame.module]), uint64_t{frame.offset});
  }
  RoutePointer& route = known[{path.point.kind, path.point.held, steps}];
  if (route != nullptr) return route;
  Stack stack;
  for (const auto& [file, offset] : steps)
    std::ranges::move(file->FramesAt(offset), std::back_inserter(stack.frames));
  return route = std::make_shared<Route>(RouteOf(path.point.kind, path.point.held, stack));
}

// By where in the output each begins. An empty name stands between two cases.
std::map<int64_t, std::string> FindGoogleTestCases(std::string_view output) {
  constexpr std::string_view kBegin = "[ RUN      ] ";
  constexpr std::string_view kEndOfColour = "\x1b[m";
  std::map<int64_t, std::string> cases{{INT64_MIN, ""}};
  for (const std::string_view line : Lines(output)) {
    const int64_t end = line.data() + line.size() - output.data();
    if (Contains(line, "[       OK ] ") || Contains(line, "[  SKIPPED ] ")) cases[end] = "";
    if (!Contains(line, kBegin)) continue;
    std::string_view name = line.substr(line.find(kBegin) + kBegin.size());
    if (name.starts_with(kEndOfColour)) name.remove_prefix(kEndOfColour.size());
    cases[end] = Trimmed(name);
  }
  return cases;
}

std::vector<TestCase> ReadTestsOfScenes(const stage::Stage& stage, std::string_view output,
                                        bool is_ctest) {
  const std::map<int64_t, std::string> cases = FindGoogleTestCases(output);
  std::vector<TestCase> tests;
  for (const stage::Scene& scene : RowsOf(stage.scenes)) {
    tests.push_back(is_ctest ? TestCase{.ctest = TextOf(scene.test)}
                             : TestCase{std::prev(cases.upper_bound(scene.output_size))->second});
  }
  return tests;
}

// A thread starts with its creator's name, which then says nothing of it.
void DescribeThreads(Profile& profile) {
  std::map<int32_t, std::string> main_names;
  for (const Traveller& thread : profile.threads) {
    if (thread.is_main()) main_names[thread.pid] = thread.name;
  }
  std::map<CodePlace, std::map<int32_t, Traveller*>> by_origin;
  for (const Passage& passage : profile.passages) {
    if (passage.route == nullptr) continue;
    Traveller& thread = profile.threads[passage.thread];
    const std::vector<CodePlace>& places = passage.route->point.places;
    if (passage.route->point.kind == PointKind::kStart && !places.empty() && places[0].line > 0)
      by_origin[places[0]][thread.tid] = &thread;
  }
  for (const auto& [origin, threads] : by_origin) {
    size_t number = 0;
    for (const auto& [tid, thread] : threads) {
      thread->description = fmt::format(
          "{} from {}:{}", threads.size() > 1 ? fmt::format("thread {}", ++number) : "the thread",
          origin.file, origin.line);
    }
  }
  for (Traveller& thread : profile.threads) {
    if (thread.is_main()) {
      thread.description = thread.lineage == stage::kMainLineage ? "\"main\"" : "the forked child";
    } else if (thread.description.empty() || thread.name != main_names[thread.pid]) {
      thread.description = fmt::format("\"{}\"", thread.name);
    }
  }
}

template <typename List>
bool IsOverfull(const List& list) {
  return list.count > std::size(list.rows);
}

}  // namespace

HoldPoint Route::Site() const {
  HoldPoint site = point;
  site.places.resize(std::min<size_t>(site.places.size(), 1));
  return site;
}

bool Route::IsAt(const HoldPoint& wanted) const {
  return wanted.kind == point.kind && wanted.held == point.held &&
         std::ranges::all_of(wanted.places, [&](const CodePlace& place) {
           return std::ranges::count(stack.frames, place, PlaceOfFrame) > 0;
         });
}

Route RouteOf(PointKind kind, uint8_t held, Stack stack) {
  Route route{.point = {kind, held}, .stack = std::move(stack)};
  const std::vector<Frame>& frames = route.stack.frames;
  if (frames.empty()) return route;
  const auto site = frames.begin() + static_cast<ptrdiff_t>(SiteIndex(route.stack) % frames.size());
  route.point.places = {PlaceOfFrame(*site)};
  route.is_users = IsUsersFrame(*site);
  const auto caller = std::find_if(site + 1, frames.end(), [&](const Frame& frame) {
    return !frame.is_library && frame.file.empty() == site->file.empty() &&
           PlaceOfFrame(frame) != route.point.places[0];
  });
  if (caller != frames.end()) route.point.places.push_back(PlaceOfFrame(*caller));
  return route;
}

uint32_t Profile::PassAtPoint(const Passage& passage, uint32_t count, uint32_t turn,
                              uint64_t time_us) const {
  const HoldPoint point = DistinctPoint(*passage.route);
  bool is_turn_exact = true;
  for (const Passage& other : passages) {
    if (&other == &passage || other.thread != passage.thread || other.route == nullptr ||
        other.route->point.kind != point.kind || other.route->point.held != point.held ||
        other.first_us > time_us) {
      continue;
    }
    const bool is_over = other.last_us <= time_us;
    if (other.route->IsAt(point)) {
      count += is_over ? other.count : 0;
    } else {
      turn -= std::min(turn, other.count);
      is_turn_exact &= is_over;
    }
  }
  return is_turn_exact ? std::max(turn, count) : count;
}

HoldPoint Profile::DistinctPoint(const Route& route) const {
  const HoldPoint site = route.Site();
  const bool is_shared = std::ranges::any_of(passages, [&](const Passage& other) {
    return other.route != nullptr && other.route->point != route.point && other.route->IsAt(site);
  });
  return is_shared ? route.point : site;
}

Profile ReadProfile(const SharedStage& stage, std::string_view output, bool is_ctest) {
  const stage::Stage& data = stage.data();
  Profile profile{.tally = stage.tally(),
                  .is_partial = IsOverfull(data.paths) || IsOverfull(data.sightings) ||
                                IsOverfull(data.threads) || IsOverfull(data.scenes),
                  .has_all_events = !IsOverfull(data.events)};
  for (size_t i = 0; i < stage.recipe().holds.size(); ++i)
    profile.is_spent.push_back(data.holds[i].is_spent != 0);
  for (const stage::Thread& thread : RowsOf(data.threads))
    profile.threads.push_back({thread.lineage, thread.pid, thread.tid, TextOf(thread.name)});
  std::vector<RoutePointer> routes;
  for (const stage::Path& path : RowsOf(data.paths))
    routes.push_back(ReadRoute(path, RowsOf(data.modules)));
  const auto route_at = [&](uint32_t row) { return row < routes.size() ? routes[row] : nullptr; };

  const std::vector<TestCase> tests = ReadTestsOfScenes(data, output, is_ctest);
  for (const stage::Sighting& seen : RowsOf(data.sightings)) {
    Passage& passage = profile.passages.emplace_back();
    if (seen.count == 0 || seen.thread >= profile.threads.size() || seen.scene >= tests.size())
      continue;
    passage = {route_at(seen.path), route_at(seen.section),      seen.thread, tests[seen.scene],
               seen.object,         seen.has_other_objects != 0, seen.count,  seen.first_us,
               seen.last_us};
  }
  const auto is_known = [&](uint32_t row) {
    return row < profile.passages.size() && profile.passages[row].route != nullptr;
  };
  for (const stage::Nesting& nesting : RowsOf(data.nestings)) {
    if (nesting.key != 0 && is_known(nesting.outer) && is_known(nesting.inner))
      profile.nestings.push_back(nesting);
  }
  for (const stage::Event event : RowsOf(data.events)) {
    if (event.type != stage::Event::kNone && is_known(event.sighting))
      profile.events.push_back(event);
  }
  DescribeThreads(profile);
  return profile;
}

uint32_t LimitToOutlast(uint64_t microseconds) {
  constexpr uint32_t kShortestMs = 25;
  constexpr uint32_t kLongestMs = kShortestMs << 9;
  constexpr uint64_t kMarginMs = 10;
  uint32_t limit = kShortestMs;
  while (limit < microseconds / 1000 * 5 / 4 + kMarginMs && limit < kLongestMs) limit *= 2;
  return limit;
}

}  // namespace waitgraph
