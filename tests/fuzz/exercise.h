// Whatever a reader accepts must also be safe to analyse, render and save.
#pragma once

#include <cstdlib>

#include "libwaitgraph/analysis/analyze.h"
#include "libwaitgraph/diagnose/pipeline.h"
#include "libwaitgraph/report/dot.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/sarif.h"
#include "libwaitgraph/report/table.h"
#include "libwaitgraph/report/text.h"

namespace waitgraph::test {

inline void Render(const Report& report) {
  RenderText(report, {.suppressions = true});
  RenderDot(report.snapshot, BuildGraph(report, {.executors = true}));
  RenderSarif(report, {.source_root = "/src"});
  RenderTable(report, 80, 24);
  if (!ParseJsonReport(RenderJson(report)).ok()) std::abort();
}

inline void Exercise(Snapshot snapshot) {
  Report report = AnalyzeDump(std::move(snapshot));
  Conclude(report);
  Render(report);
}

}  // namespace waitgraph::test
