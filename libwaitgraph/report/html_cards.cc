#include "libwaitgraph/report/html_cards.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/graph.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/objects.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"

namespace waitgraph {
namespace {

std::string Disclosure(std::string_view summary, const std::string& html) {
  return fmt::format(R"(<details class="more">{}{}</details>)", Element("summary", "", summary),
                     html);
}

std::string KeysOfFact(const Fact& fact) {
  return NodeKeyOf(fact.actor) + (fact.resource ? " " + NodeKeyOf(*fact.resource) : "");
}

std::string KeysOfHead(const Snapshot& snapshot, const Paragraph& paragraph) {
  std::string keys = KeysOfFact(paragraph.facts.front());
  for (const ActorId actor : std::span(paragraph.actors).subspan(1)) keys += " " + NodeKeyOf(actor);
  if (StandsAlone(snapshot, paragraph))
    keys += " " + IdleKeyOf(snapshot.actors[paragraph.actors.front()].process);
  return keys;
}

}  // namespace

std::string EscapedForHtml(std::string_view text) {
  return absl::StrReplaceAll(ToPrintable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Element(std::string_view tag, std::string_view style, std::string_view text) {
  if (style.empty()) return fmt::format("<{0}>{1}</{0}>", tag, EscapedForHtml(text));
  return fmt::format("<{0} class=\"{1}\">{2}</{0}>", tag, style, EscapedForHtml(text));
}

std::string FactElement(std::string_view style, std::string_view keys, std::string_view html) {
  return fmt::format(R"(<div class="fact {}" data-keys="{}">{}</div>)", style, keys, html);
}

std::string CardWriter::Card(const Finding& finding) {
  std::string html;
  if (!finding.tests.empty())
    html += Element("p", "", "In test " + JoinWords(finding.tests, SIZE_MAX));
  if (!finding.advice.empty()) html += Element("p", "fix", "Fix: " + finding.advice);
  html +=
      Steps(GroupParagraphs(snapshot_, finding.facts), SpansProcesses(snapshot_, finding.facts));
  for (const std::string& remark : Remarks(snapshot_, finding)) html += Element("p", "", remark);
  html += Recipe(finding);
  std::string last_row = DescribeUnlistedFault(snapshot_, finding);
  for (const ObjectId id : finding.objects) {
    html +=
        Timeline(snapshot_.objects[id], FindFault(snapshot_, finding), std::exchange(last_row, ""));
  }
  if (finding.blocked.empty()) return html;
  const std::vector<Fact> blocked = BlockedWithHolders(snapshot_, finding);
  return html + Element("h3", "", "Also blocked") +
         Steps(GroupParagraphs(snapshot_, blocked), SpansProcesses(snapshot_, blocked));
}

std::string CardWriter::Chains(const Report& report) {
  const Crowd crowd = SetIdleApart(snapshot_, report.chains, report.findings.empty());
  const bool with_process = SpansProcesses(snapshot_, report.chains);
  std::string html = Steps(crowd.involved, with_process);
  if (crowd.idle.empty()) return html;
  return html + Element("h3", "", kIdleHeading) + Steps(crowd.idle, with_process);
}

std::string CardWriter::Shutdown(const TrackedObject& object) {
  std::string html = Timeline(object);
  for (const std::string& obstacle : DescribeObstacles(snapshot_, object))
    html += Element("p", "", "Waits for " + obstacle);
  return html;
}

std::string CardWriter::Steps(std::span<const Paragraph> paragraphs, bool with_process) {
  std::string html;
  for (const Repeats<Paragraph>& step :
       GatherRepeats(snapshot_, paragraphs, options_.full ? SIZE_MAX : kManyRepeats)) {
    html += "<div class=\"step\">" + Step(step.front(), with_process, true);
    std::string repeats;
    for (const Paragraph& repeat : std::span(step).subspan(1))
      repeats += Step(repeat, with_process, false);
    if (!repeats.empty()) html += Disclosure(DescribeRepeats(snapshot_, step), repeats);
    html += "</div>\n";
  }
  return html;
}

std::string CardWriter::Step(const Paragraph& paragraph, bool with_process, bool with_stacks) {
  constexpr size_t kNamedInSubject = 4;
  const auto stack_of = [&](const Fact& fact) {
    return with_stacks ? Frames(fact.stack, RoleOf(snapshot_, fact)) : "";
  };
  const auto sentence = [&](const std::string& words, const Fact& fact) {
    return Element("p", "", with_stacks ? words : words + DescribeSite(snapshot_, fact));
  };
  const Fact& head = paragraph.facts.front();
  std::string opening =
      sentence(DescribeSubject(snapshot_, paragraph, with_process, kNamedInSubject) + " " +
                   DescribeHead(snapshot_, paragraph),
               head) +
      stack_of(head);
  if (const std::string& query = snapshot_.actors[head.actor].query; !query.empty())
    opening += Element("pre", "", query);
  if (paragraph.actors.size() > kNamedInSubject) {
    opening += Disclosure("All of them",
                          Element("p", "", DescribeGroup(snapshot_, paragraph.actors, SIZE_MAX)));
  }
  std::string html = FactElement("head", KeysOfHead(snapshot_, paragraph), opening);
  const auto tell = [&](const Fact& fact, bool is_repeat) {
    const std::string words = DescribeDetail(snapshot_, paragraph, fact);
    if (words.empty() && !fact.stack) return std::string();
    return FactElement("detail", KeysOfFact(fact),
                       sentence(words, fact) + (is_repeat ? "" : stack_of(fact)));
  };
  const size_t least = options_.full ? SIZE_MAX : kManyRepeats;
  for (const Repeats<Fact>& detail : GatherDetails(snapshot_, paragraph, least)) {
    html += tell(detail.front(), false);
    if (detail.size() == 1) continue;
    // A repeated step only counts them, or the page would grow as the square.
    std::string repeats;
    for (size_t i = 1; i < detail.size() && with_stacks; ++i) repeats += tell(detail[i], true);
    const std::string words = DescribeRepeats(snapshot_, detail);
    html += repeats.empty() ? Element("p", "detail", words) : Disclosure(words, repeats);
  }
  return html;
}

std::string CardWriter::Recipe(const Finding& finding) const {
  if (finding.recipe.empty()) return "";
  std::string html = "<div class=\"recipe\">" + Element("h3", "", DescribeReplays(finding));
  for (const std::string& step : finding.recipe_steps) html += Element("p", "", step);
  return html + Element("code", "", ReplayCommand(finding, options_.command)) + "</div>";
}

std::string CardWriter::Timeline(const TrackedObject& object, const Moment* fault,
                                 const std::string& last_row) {
  const std::string mark = Element("strong", "", " ← the fault");
  std::string html = Element("h3", "", DescribeObject(object)) + "<ol class=\"timeline\">";
  for (const Moment& moment : object.timeline) {
    html +=
        fmt::format(R"(<li class="{}"><details><summary>{}{}{}</summary>{}</details></li>)",
                    &moment == fault ? "fault" : "", Element("time", "", DescribeElapsed(moment)),
                    EscapedForHtml(DescribeMoment(snapshot_, moment)), &moment == fault ? mark : "",
                    Frames(moment.stack));
  }
  if (!last_row.empty()) {
    html += fmt::format(R"(<li class="fault then"><time>then</time>{}{}</li>)",
                        EscapedForHtml(last_row), mark);
  }
  return html + "</ol>\n";
}

std::string CardWriter::Excerpt(const Frame& frame) {
  std::string html;
  for (const auto& [number, text] : sources_.Around(frame)) {
    html +=
        Element("span", number == frame.line ? "line" : "", fmt::format("{:>5}  {}", number, text));
  }
  return html.empty() ? html : "<pre class=\"source\">" + html + "</pre>";
}

std::string CardWriter::Frames(std::optional<StackId> id, StackRole role) {
  if (!id) return "";
  const Stack& stack = snapshot_.stacks[*id];
  const Frame* site = SiteOf(snapshot_, id);
  std::string html = "<div class=\"stack\">";
  const std::vector<FoldedFrame> shown = Fold(stack, role, options_.all_frames || site == nullptr);
  for (const FoldedFrame& each : shown) {
    const Frame& frame = *each.frame;
    if (each.follows_signal) html += Element("div", "aside", kSignalMark);
    const std::string line = Element("span", "function", ShortFunctionName(frame)) +
                             Element("span", "place", DescribeLocation(frame));
    const std::string tip =
        EscapedForHtml(frame.function + " in " + (frame.file.empty() ? frame.module : frame.file));
    const std::string excerpt = frame.is_library ? "" : Excerpt(frame);
    html +=
        excerpt.empty()
            ? fmt::format(R"(<div class="frame" title="{}">{}</div>)", tip, line)
            : fmt::format(
                  R"(<details class="{}"><summary class="frame" title="{}">{}</summary>{}</details>)",
                  &frame == site ? "site" : "", tip, line, excerpt);
  }
  return html + Element("div", "aside", CaveatOf(stack, shown.size())) + "</div>";
}

}  // namespace waitgraph
