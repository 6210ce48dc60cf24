#include "libwaitgraph/report/text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/folding.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/objects.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/report/triage.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxFramesShown = 16;
constexpr size_t kFunctionColumn = 28;
constexpr size_t kMaxBlockedLines = 12;
constexpr size_t kMaxTimelines = 6;
constexpr size_t kFramesPerMoment = 2;
constexpr size_t kLineWidth = 100;

constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "1;33";

std::string_view StyleOf(Severity severity) {
  if (severity == Severity::kHint) return kBold;
  return severity == Severity::kWarning ? kYellow : kRed;
}

class TextWriter {
 public:
  TextWriter(const Snapshot& snapshot, const RenderOptions& options)
      : snapshot_(snapshot), options_(options) {}

  std::string Take() { return std::move(text_); }

  void WriteFinding(const Finding& finding) {
    Line(0, "waitgraph: " + Headline(finding), StyleOf(finding.severity));
    if (!finding.tests.empty()) Line(2, "in test " + JoinWords(finding.tests));
    text_ += '\n';
    WriteFacts(finding.facts);
    WriteTimelines(finding.objects);
    WriteBlocked(finding.blocked);
    for (const std::string& remark : Remarks(snapshot_, finding)) WriteWrapped(remark);
    WriteWrapped("Fix: " + finding.advice, kGreen);
    WriteRecipe(finding);
    Line(2,
         fmt::format("[{}, {}, fingerprint {}]", KindNameOf(finding), DescribeCertainty(finding),
                     finding.fingerprint),
         kFaint);
    // A rule for a later release's kind would be refused.
    if (options_.suppressions && KindNameOf(finding) == NameOf(finding.kind)) {
      Line(2, "To suppress it:");
      Line(0, SuppressionFor(snapshot_, finding));
    }
    text_ += '\n';
  }

  void WriteRuledOut(const Finding& cycle) {
    text_ += RenderNotice("ruled out: " + cycle.summary) + "\n";
    WriteFacts(cycle.facts);
  }

  void WriteFacts(std::span<const Fact> facts) {
    const bool spans_processes = SpansProcesses(snapshot_, facts);
    for (const Paragraph& paragraph : GroupParagraphs(snapshot_, facts)) {
      const Fact& head = paragraph.facts.front();
      Line(2,
           DescribeSubject(snapshot_, paragraph, spans_processes) + " " +
               DescribeHead(snapshot_, paragraph),
           kBold);
      WriteStack(head);
      if (const std::string& query = snapshot_.actors[head.actor].query; !query.empty())
        Line(6, "in " + query);
      for (const Fact& fact : paragraph.facts.subspan(1)) {
        const std::string detail = DescribeDetail(snapshot_, paragraph, fact);
        if (!detail.empty()) Line(4, detail);
        WriteStack(fact);
      }
      text_ += '\n';
    }
  }

  void WriteChains(const Report& report) {
    if (report.chains.empty()) return;
    std::vector<ActorId> actors;
    actors.reserve(report.chains.size());
    for (const Fact& fact : report.chains) actors.push_back(fact.actor);
    WriteNotice(fmt::format("{}threads of {}", report.findings.empty() ? "" : "other ",
                            DescribeProcessesOf(snapshot_, actors)));
    text_ += '\n';
    WriteFacts(report.chains);
  }

  void WriteShutdowns(std::span<const ObjectId> objects) {
    WriteNotice(Counted(objects.size(), "object") + " in the middle of shutdown");
    for (const ObjectId id : objects) {
      text_ += '\n';
      Line(2, DescribeObject(snapshot_.objects[id]));
      for (const std::string& obstacle : DescribeObstacles(snapshot_, snapshot_.objects[id])) {
        Line(4, "waits for " + obstacle);
      }
    }
    text_ += '\n';
  }

  void WriteNotice(std::string_view text) { text_ += RenderNotice(text); }

 private:
  void Line(size_t indent, std::string_view text, std::string_view style = "") {
    text_.append(indent, ' ');
    text_ += options_.colour && !style.empty()
                 ? fmt::format("\x1b[{}m{}\x1b[0m", style, ToPrintable(text))
                 : ToPrintable(text);
    text_ += '\n';
  }

  void WriteWrapped(const std::string& text, std::string_view style = "", size_t indent = 2) {
    std::string line;
    const size_t later_indent = indent + 2;
    for (const absl::string_view word : absl::StrSplit(text, ' ')) {
      if (!line.empty() && indent + line.size() + word.size() >= kLineWidth) {
        Line(std::exchange(indent, later_indent), std::exchange(line, ""), style);
      }
      line.append(line.empty() ? "" : " ").append(word.data(), word.size());
    }
    Line(indent, line, style);
  }

  void WriteRecipe(const Finding& finding) {
    if (finding.recipe.empty()) return;
    text_ += '\n';
    Line(2, DescribeReplays(finding), kBold);
    for (const std::string& step : finding.recipe_steps) WriteWrapped(step, "", 4);
    Line(4, ReplayCommand(finding, options_.command));
    text_ += '\n';
  }

  void WriteFrames(std::span<const FoldedFrame> frames) {
    size_t width = kFunctionColumn;
    for (const FoldedFrame& each : frames) {
      const size_t size = ShortFunctionName(*each.frame).size();
      if (size <= 2 * kFunctionColumn) width = std::max(width, size);
    }
    for (const FoldedFrame& each : frames) {
      if (each.follows_signal) Line(9, kSignalMark);
      Line(6, fmt::format("{} {:<{}}  {}", &each == frames.data() ? "at" : "  ",
                          ShortFunctionName(*each.frame), width, DescribeLocation(*each.frame)));
    }
  }

  void WriteStack(const Fact& fact) {
    if (!fact.stack) return;
    const std::vector<FoldedFrame> shown =
        Fold(snapshot_.stacks[*fact.stack], RoleOf(snapshot_, fact), options_.all_frames);
    const size_t count = shown.size();
    // What a signal has interrupted matters as much as its handler.
    const auto signal = std::ranges::find(shown, true, &FoldedFrame::follows_signal);
    const size_t handlers = signal != shown.end() ? static_cast<size_t>(signal - shown.begin()) : 0;
    const size_t limit = options_.all_frames ? count : handlers + kMaxFramesShown;
    WriteFrames(std::span(shown).first(std::min(count, limit)));
    if (count > limit) Line(9, fmt::format("... and {} more", count - limit));
    const std::string_view caveat = CaveatOf(snapshot_.stacks[*fact.stack], count);
    if (!caveat.empty()) Line(9, caveat);
  }

  void WriteMoment(const Moment& moment) {
    Line(4, fmt::format("{:>13}  {} on {}", DescribeElapsed(moment), DescribeTransition(moment),
                        DescribeActor(snapshot_, moment.actor)));
    if (!moment.stack) return;
    const Stack& stack = snapshot_.stacks[*moment.stack];
    std::vector<std::string> places;
    for (const Frame& frame : stack.frames) {
      if (options_.all_frames || (!frame.is_library && places.size() < kFramesPerMoment)) {
        places.push_back(ShortFunctionName(frame) + " " + DescribeLocation(frame));
      }
    }
    if (places.empty()) return;
    Line(21, fmt::format("at {}{}", fmt::join(places, " < "),
                         stack.is_first_seen && places.size() > 1 ? " (as first seen)" : ""));
  }

  void WriteTimelines(std::span<const ObjectId> objects) {
    for (const ObjectId id : objects.first(std::min(objects.size(), kMaxTimelines))) {
      const TrackedObject& object = snapshot_.objects[id];
      Line(2, DescribeObject(object));
      for (const Moment& moment : object.timeline) WriteMoment(moment);
      text_ += '\n';
    }
    if (objects.size() > kMaxTimelines) {
      Line(2,
           fmt::format("The JSON report has {} more timelines.", objects.size() - kMaxTimelines));
    }
  }

  void WriteBlocked(std::span<const Fact> waits) {
    const std::vector<Paragraph> groups = GroupParagraphs(snapshot_, waits);
    for (size_t i = 0; i < std::min(groups.size(), kMaxBlockedLines); ++i) {
      Line(2, fmt::format("Also blocked: {}, {}.", DescribeGroup(snapshot_, groups[i].actors),
                          DescribeBlocked(snapshot_, groups[i])));
    }
    if (groups.size() > kMaxBlockedLines) {
      Line(2, fmt::format("Also blocked: threads in {} more waits, which the JSON report lists.",
                          groups.size() - kMaxBlockedLines));
    }
  }

  const Snapshot& snapshot_;
  const RenderOptions& options_;
  std::string text_;
};

}  // namespace

std::string RenderText(const Report& report, const RenderOptions& options) {
  const Snapshot& snapshot = report.snapshot;
  TextWriter writer(snapshot, options);
  if (!report.overview.empty()) writer.WriteNotice(report.overview);
  for (const Finding& finding : report.findings) writer.WriteFinding(finding);
  if (!options.hides_hints) {
    for (const Finding& hint : report.hints) writer.WriteFinding(hint);
  }
  for (const Finding& cycle : report.ruled_out) writer.WriteRuledOut(cycle);
  writer.WriteChains(report);
  if (!report.shutdowns.empty()) writer.WriteShutdowns(report.shutdowns);
  for (const std::string& note : DescribeBlindSpots(snapshot)) {
    if (note != report.overview) writer.WriteNotice("note: " + note);
  }
  for (const std::string& line : DescribeSuppressions(report)) writer.WriteNotice(line);
  if (report.search) writer.WriteNotice("provoke: " + DescribeSearch(*report.search));
  if (report.findings.empty()) writer.WriteNotice(DescribeVerdict(report));
  return writer.Take();
}

std::string RenderFinding(const Snapshot& snapshot, const Finding& finding,
                          const RenderOptions& options) {
  TextWriter writer(snapshot, options);
  writer.WriteFinding(finding);
  return writer.Take();
}

std::string RenderChains(const Report& report, const RenderOptions& options) {
  TextWriter writer(report.snapshot, options);
  writer.WriteChains(report);
  return writer.Take();
}

std::string RenderRuledOut(const Snapshot& snapshot, const Finding& cycle,
                           const RenderOptions& options) {
  TextWriter writer(snapshot, options);
  writer.WriteRuledOut(cycle);
  return writer.Take();
}

std::string RenderNotice(std::string_view text) {
  return fmt::format("waitgraph: {}\n", ToPrintable(text));
}

}  // namespace waitgraph
