#include "libwaitgraph/monitor/histories.h"

#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/monitor/listener.h"

namespace waitgraph {
namespace {

std::string HistoryKey(const WatchedProcess& process) {
  return fmt::format("history {}", process.handle().pid());
}

}  // namespace

// A process may use whatever the others leave of the budget, and always its equal share.
void Histories::DrainLogs(WatchedProcesses& watched) {
  size_t used = 0;
  for (const auto& [pid, process] : watched) used += process.OrderBytes();
  const size_t unused = options_.order_memory - std::min(used, options_.order_memory);
  has_busy_log_ = false;
  for (auto& [pid, process] : watched) {
    has_busy_log_ |= process.DrainLog(
        std::max(process.OrderBytes() + unused, options_.order_memory / watched.size()));
  }
}

void Histories::Propose(WatchedProcess& process) {
  const bool has_news = process.CatchUp(options_.order_memory);
  if (const int error = process.MappingError()) {
    reporter_.Note(LostRecords(process.handle().pid(), error));
  }
  if (!has_news) return;
  reporter_.Propose(HistoryKey(process),
                    pipeline_.History(process.TargetFromLedger(false), process.orders(),
                                      {.lists_ruled_out = options_.render.strict,
                                       .draws_calls = options_.render.executors,
                                       .order_memory = options_.order_memory}));
}

void Histories::Keep(WatchedProcess& process) {
  Propose(process);
  reporter_.Keep(HistoryKey(process));
}

}  // namespace waitgraph
