// A report on its way into one or more formats, with what those share.
#pragma once

#include <optional>

#include "libwaitgraph/model/report.h"
#include "libwaitgraph/report/graph.h"
#include "libwaitgraph/report/render_options.h"

namespace waitgraph {

class Rendering {
 public:
  Rendering(const Report& report, const RenderOptions& options)
      : report_(report), options_(options) {}

  const Report& report() const { return report_; }
  const RenderOptions& options() const { return options_; }

  // Built when it is first needed.
  const Graph& graph() {
    if (!graph_) graph_ = BuildGraph(report_, options_);
    return *graph_;
  }

 private:
  const Report& report_;
  const RenderOptions& options_;
  std::optional<Graph> graph_;
};

}  // namespace waitgraph
