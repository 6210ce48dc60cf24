// The HTML for findings, steps, stacks and timelines.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "libwaitgraph/report/folding.h"
#include "libwaitgraph/report/outline.h"
#include "libwaitgraph/report/render_options.h"
#include "libwaitgraph/report/source_lines.h"

namespace waitgraph {

// Every piece of users' text goes through one of these two.
std::string EscapedForHtml(std::string_view text);
std::string Element(std::string_view tag, std::string_view style, std::string_view text);

// An element of the class "fact" lists, in data-keys, the nodes of the graph that it is about.
std::string FactElement(std::string_view style, std::string_view keys, std::string_view html);

class CardWriter {
 public:
  CardWriter(const Snapshot& snapshot, const RenderOptions& options)
      : snapshot_(snapshot), options_(options) {}

  std::string Card(const Finding& finding);
  std::string Chains(const Report& report);
  std::string Shutdown(const TrackedObject& object);

 private:
  std::string Steps(std::span<const Paragraph> paragraphs, bool with_process);
  std::string Step(const Paragraph& paragraph, bool with_process, bool with_stacks);
  std::string Recipe(const Finding& finding) const;
  std::string Timeline(const TrackedObject& object, const Moment* fault = nullptr,
                       const std::string& last_row = "");
  std::string Frames(std::optional<StackId> id, StackRole role = StackRole::kPast);
  std::string Excerpt(const Frame& frame);

  const Snapshot& snapshot_;
  const RenderOptions& options_;
  SourceLines sources_;
};

}  // namespace waitgraph
