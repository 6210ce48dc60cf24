#include "libwaitgraph/report/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {
namespace {

using Cells = std::array<std::string, 5>;

struct Row {
  bool is_behind_another = false;
  uint64_t waited_ms = 0;
  Cells cells;
};

std::string Duration(uint64_t ms) {
  const uint64_t seconds = ms / 1000;
  if (seconds < 60) return fmt::format("{}.{}s", seconds, ms % 1000 / 100);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
}

Row RowOf(const Snapshot& snapshot, ActorId id) {
  const Actor& actor = snapshot.actors[id];
  Row row{.waited_ms = actor.waited_ms.value_or(0)};
  auto& [thread, duration, awaited, behind, place] = row.cells;
  thread = DescribeActor(snapshot, id);
  if (actor.waited_ms) duration = Duration(*actor.waited_ms);
  awaited = "(" + DescribeActivity(actor) + ")";
  if (!actor.waits.empty()) {
    const ResourceId resource = actor.waits.back().resource;
    std::vector<std::string> holders;
    for (const Hold& hold : snapshot.resources[resource].holds) {
      if (hold.mode != HoldMode::kQueued) holders.push_back(DescribeActor(snapshot, hold.actor));
    }
    awaited = DescribeResource(snapshot, resource);
    behind = JoinWords(holders, 2);
    row.is_behind_another = !holders.empty();
  }
  if (const Frame* site = SiteOf(snapshot, actor.stack)) {
    place = DescribeLocation(*site) + " " + ShortFunctionName(*site);
  }
  for (std::string& cell : row.cells) cell = ToPrintable(cell);
  return row;
}

}  // namespace

std::vector<std::string> RenderTable(const Report& report, size_t width, size_t height) {
  constexpr size_t kWidestColumn = 36;
  const Snapshot& snapshot = report.snapshot;
  std::vector<ActorId> threads = snapshot.actors.ids();
  std::erase_if(threads, [&](ActorId id) {
    return snapshot.actors[id].kind == ActorKind::kProcess || IsGone(snapshot.actors[id]);
  });
  std::vector<Row> rows{{true, UINT64_MAX, {"THREAD", "FOR", "WAITS FOR", "BEHIND", "AT"}}};
  for (const ActorId id : threads) rows.push_back(RowOf(snapshot, id));
  std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) {
    return std::pair(row.is_behind_another, row.waited_ms);
  });

  std::vector<std::string> lines{
      ToPrintable(fmt::format("{}: {}, {} behind another", DescribeProcessesOf(snapshot, threads),
                              CountActors(snapshot, threads),
                              std::ranges::count(rows, true, &Row::is_behind_another) - 1))};
  for (const Finding& finding : report.findings) lines.push_back(ToPrintable(finding.summary));
  lines.emplace_back();
  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i)
      widths.at(i) = std::max(widths.at(i), row.cells.at(i).size());
  }
  for (const Row& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i + 1 < widths.size(); ++i) {
      line += fmt::format("{0:<{1}.{1}}  ", row.cells.at(i), std::min(widths.at(i), kWidestColumn));
    }
    line += row.cells.back();
  }
  if (height > 0 && lines.size() > height) {
    lines[height - 1] = fmt::format("... and {} more", lines.size() - height + 1);
    lines.resize(height);
  }
  for (std::string& line : lines) line = fmt::format("{:.{}}", line, width);
  return lines;
}

}  // namespace waitgraph
