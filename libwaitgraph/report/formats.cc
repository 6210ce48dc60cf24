#include "libwaitgraph/report/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libwaitgraph/report/dot.h"
#include "libwaitgraph/report/hierarchy.h"
#include "libwaitgraph/report/html.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/report/rendering.h"
#include "libwaitgraph/report/sarif.h"
#include "libwaitgraph/report/text.h"

namespace waitgraph {
namespace {

using Rendered = absl::StatusOr<std::string>;

// clang-format off
constexpr Format kFormats[] = {
    {"text", ".txt", [](Rendering& it) -> Rendered { return RenderText(it.report(), it.options()); }},
    {"json", ".json", [](Rendering& it) -> Rendered { return RenderJson(it.report()); }},
    {"dot", ".dot", [](Rendering& it) -> Rendered { return RenderDot(it.report().snapshot, it.graph()); }},
    {"svg", ".svg", [](Rendering& it) { return RenderSvg(it.report().snapshot, it.graph()); }, /*needs_a_program=*/true},
    {"html", ".html", [](Rendering& it) -> Rendered { return RenderHtml(it.report(), it.options()); }},
    {"sarif", ".sarif", [](Rendering& it) -> Rendered { return RenderSarif(it.report(), it.options()); }},
};
// clang-format on

Rendered HierarchyAsDot(std::span<const ClassOrder> orders) {
  return RenderDot({}, BuildHierarchyGraph(orders));
}

Rendered HierarchyAsSvg(std::span<const ClassOrder> orders) {
  return RenderSvg({}, BuildHierarchyGraph(orders));
}

template <auto render>
Rendered WriteHierarchy(Rendering& it) {
  if (it.report().hierarchy) return render(*it.report().hierarchy);
  return absl::FailedPreconditionError(
      "one of these files has no lock hierarchy; save a report with run --hierarchy FILE -o "
      "FILE.json");
}

constexpr Format kHierarchyFormats[] = {
    {"text", ".txt", WriteHierarchy<RenderHierarchy>},
    {"dot", ".dot", WriteHierarchy<HierarchyAsDot>},
    {"svg", ".svg", WriteHierarchy<HierarchyAsSvg>, /*needs_a_program=*/true},
};

std::vector<std::string_view> ColumnOf(std::string_view Format::*field) {
  std::vector<std::string_view> column;
  for (const Format& format : kFormats) column.push_back(format.*field);
  return column;
}

absl::StatusOr<Format> IfUsable(const Format& format) {
  if (!format.needs_a_program) return format;
  const Rendered trial = format.Render({.hierarchy = std::vector<ClassOrder>()}, {});
  if (!trial.ok()) return trial.status();
  return format;
}

}  // namespace

absl::StatusOr<std::string> Format::Render(const Report& report,
                                           const RenderOptions& options) const {
  Rendering rendering(report, options);
  return write(rendering);
}

std::vector<std::string_view> FormatNames() { return ColumnOf(&Format::name); }
std::vector<std::string_view> FormatExtensions() { return ColumnOf(&Format::extension); }

absl::StatusOr<Format> FormatNamed(std::string_view name) {
  for (const Format& format : kFormats) {
    if (format.name == name) return IfUsable(format);
  }
  return absl::InvalidArgumentError(fmt::format("there is no format \"{}\"; choose one of {}", name,
                                                fmt::join(FormatNames(), ", ")));
}

absl::StatusOr<Format> FormatOfFile(std::string_view path) {
  for (const Format& format : kFormats) {
    if (path.ends_with(format.extension)) return IfUsable(format);
  }
  return absl::InvalidArgumentError(
      fmt::format("cannot tell the format of \"{}\"; end it in one of {}", path,
                  fmt::join(FormatExtensions(), ", ")));
}

absl::StatusOr<Format> FormatOfHierarchyFile(std::string_view path) {
  for (const Format& format : kHierarchyFormats) {
    if (path.ends_with(format.extension)) return IfUsable(format);
  }
  return absl::InvalidArgumentError(fmt::format(
      "cannot tell the format of the hierarchy \"{}\"; end it in .txt, .dot or .svg", path));
}

}  // namespace waitgraph
