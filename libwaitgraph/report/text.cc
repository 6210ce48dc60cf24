#include "libwaitgraph/report/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/folding.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/objects.h"
#include "libwaitgraph/report/outline.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/report/triage.h"

namespace waitgraph {
namespace {

constexpr size_t kFunctionColumn = 28;
constexpr size_t kLineWidth = 100;
constexpr std::ptrdiff_t kScreenLines = 50;
constexpr size_t kAll = SIZE_MAX / 2;

// How many of each thing are told.
struct Brevity {
  size_t repeats = kAll;  // From this many on, like steps are said once.
  size_t members = kAll;  // Of a group of threads.
  size_t frames = kAll;
  size_t blocked = kAll;
  size_t timelines = kAll;
  size_t moments = kAll;
  size_t frames_of_moment = kAll;
  size_t steps = kAll;
  size_t details = kAll;
  bool has_idle_stacks = true;
};

// The first that fits a screen is taken.
// clang-format off
constexpr Brevity kBrevities[] = {
    {kManyRepeats, 4, 16, 12, 6, kAll, 2},
    {2,            4, 16,  4, 6, kAll, 2, kAll, kAll, false},
    {2,            4,  8,  4, 3,   12, 2, kAll, kAll, false},
    {2,            4,  5,  3, 2,   10, 1, kAll,    6, false},
    {2,            4,  3,  3, 2,    8, 0,    6,    4, false},
    {2,            4,  2,  2, 1,    6, 0,    4,    2, false},
    {2,            4,  1,  1, 1,    4, 0,    2,    2, false},
};
// clang-format on

// The other threads may take several screens, but lose no step.
constexpr size_t kBrevitiesForChains = 3;
constexpr size_t kFewIdleGroups = 3;

template <typename Item>
std::span<const Item> FirstOf(const std::vector<Item>& items, size_t count) {
  return std::span(items).first(std::min(items.size(), count));
}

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
    FitToScreen(kBrevities, [&] { WriteAllOf(finding); });
  }

  void WriteRuledOut(const Finding& cycle) {
    FitToScreen(kBrevities, [&] {
      text_ += RenderNotice("ruled out: " + cycle.summary) + "\n";
      WriteFacts(cycle.facts);
      WriteIfShortened();
    });
  }

  void WriteChains(const Report& report) {
    if (report.chains.empty()) return;
    std::vector<ActorId> actors;
    actors.reserve(report.chains.size());
    for (const Fact& fact : report.chains) actors.push_back(fact.actor);
    const Crowd crowd = SetIdleApart(snapshot_, report.chains, report.findings.empty());
    const bool with_process = SpansProcesses(snapshot_, report.chains);
    // Many idle threads would push a finding off the screen.
    const size_t first = !report.findings.empty() && crowd.idle.size() > kFewIdleGroups ? 1 : 0;
    FitToScreen(std::span(kBrevities).first(kBrevitiesForChains).subspan(first), [&] {
      WriteNotice(fmt::format("{}threads of {}", report.findings.empty() ? "" : "other ",
                              DescribeProcessesOf(snapshot_, actors)));
      text_ += '\n';
      WriteSteps(crowd.involved, with_process);
      WriteIdle(crowd.idle, with_process);
      if (WriteIfShortened()) text_ += '\n';
    });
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
  template <typename Write>
  void FitToScreen(std::span<const Brevity> choices, const Write& write) {
    const size_t start = text_.size();
    for (const Brevity& choice : choices) {
      text_.resize(start);
      brevity_ = options_.full ? Brevity() : choice;
      is_shortened_ = false;
      write();
      const std::string_view written = std::string_view(text_).substr(start);
      if (options_.full || std::ranges::count(written, '\n') <= kScreenLines) return;
    }
  }

  void WriteAllOf(const Finding& finding) {
    Line(0, "waitgraph: " + Headline(finding), StyleOf(finding.severity));
    if (!finding.tests.empty()) Line(2, "in test " + JoinWords(finding.tests, brevity_.members));
    text_ += '\n';
    WriteFacts(finding.facts);
    WriteTimelines(finding);
    WriteBlocked(finding.blocked);
    for (const std::string& remark : Remarks(snapshot_, finding)) WriteWrapped(remark);
    WriteIfShortened();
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

  bool WriteIfShortened() {
    if (is_shortened_) Line(2, "This is shortened; --full shows all of it.", kFaint);
    return is_shortened_;
  }

  // Says how many of `count` are beyond `limit`, if any are.
  void WriteLeftOut(size_t indent, size_t count, size_t limit, std::string_view noun) {
    if (count <= limit) return;
    Line(indent, "... and " + Counted(count - limit, fmt::format("more {}", noun)));
    is_shortened_ = true;
  }

  std::string Opening(const Paragraph& paragraph, bool with_process) const {
    return DescribeSubject(snapshot_, paragraph, with_process, brevity_.members) + " " +
           DescribeHead(snapshot_, paragraph);
  }

  void WriteFacts(std::span<const Fact> facts) {
    WriteSteps(GroupParagraphs(snapshot_, facts), SpansProcesses(snapshot_, facts));
  }

  void WriteSteps(std::span<const Paragraph> paragraphs, bool with_process) {
    const auto steps = GatherRepeats(snapshot_, paragraphs, brevity_.repeats);
    for (const Repeats<Paragraph>& step : FirstOf(steps, brevity_.steps)) {
      WriteParagraph(step.front(), with_process);
      if (step.size() > 1) WriteWrapped(DescribeRepeats(snapshot_, step), kBold);
      is_shortened_ |= step.size() > 1;
      text_ += '\n';
    }
    if (steps.size() <= brevity_.steps) return;
    std::set<ActorId> rest;
    for (const Repeats<Paragraph>& step : std::span(steps).subspan(brevity_.steps)) {
      for (const Paragraph& each : step) rest.insert(each.actors.begin(), each.actors.end());
    }
    Line(2, fmt::format("... and {}, of {}", Counted(steps.size() - brevity_.steps, "more step"),
                        CountActors(snapshot_, std::vector(rest.begin(), rest.end()))));
    is_shortened_ = true;
    text_ += '\n';
  }

  void WriteParagraph(const Paragraph& paragraph, bool with_process) {
    const Fact& head = paragraph.facts.front();
    Line(2, Opening(paragraph, with_process), kBold);
    WriteStack(head);
    if (const std::string& query = snapshot_.actors[head.actor].query; !query.empty())
      Line(6, "in " + query);
    const auto details = GatherDetails(snapshot_, paragraph, brevity_.repeats);
    for (const Repeats<Fact>& detail : FirstOf(details, brevity_.details)) {
      const std::string words = DescribeDetail(snapshot_, paragraph, detail.front());
      if (!words.empty()) Line(4, words);
      WriteStack(detail.front());
      if (detail.size() > 1) WriteWrapped(DescribeRepeats(snapshot_, detail), "", 4);
      is_shortened_ |= detail.size() > 1;
    }
    WriteLeftOut(4, details.size(), brevity_.details, "detail");
  }

  void WriteIdle(std::span<const Paragraph> idle, bool with_process) {
    if (idle.empty()) return;
    Line(2, kIdleHeading, kFaint);
    if (brevity_.has_idle_stacks) {
      text_ += '\n';
      return WriteSteps(idle, with_process);
    }
    for (const Repeats<Paragraph>& step : GatherRepeats(snapshot_, idle, brevity_.repeats)) {
      const Paragraph& first = step.front();
      const std::string site = DescribeSite(snapshot_, first.facts.front());
      Line(4, Opening(first, with_process) + (site.empty() ? "" : ",") + site);
      if (step.size() > 1) WriteWrapped(DescribeRepeats(snapshot_, step), "", 6);
    }
    is_shortened_ = true;
  }

  void Line(size_t indent, std::string_view text, std::string_view style = "") {
    text_.append(indent, ' ');
    text_ += options_.colour && !style.empty()
                 ? fmt::format("\x1b[{}m{}\x1b[0m", style, ToPrintable(text))
                 : ToPrintable(text);
    text_ += '\n';
  }

  void WriteWrapped(const std::string& text, std::string_view style = "", size_t indent = 2) {
    const size_t later_indent = indent + 2;
    for (const std::string& line : Wrapped(text, kLineWidth - indent, kLineWidth - later_indent))
      Line(std::exchange(indent, later_indent), line, style);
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
      if (each.recursions > 0)
        Line(9, "... " + Counted(each.recursions, "frame") + " of recursion");
      if (each.follows_signal) Line(9, kSignalMark);
      Line(6, fmt::format("{} {:<{}}  {}", &each == frames.data() ? "at" : "  ",
                          ShortFunctionName(*each.frame), width, DescribeLocation(*each.frame)));
    }
  }

  void WriteStack(const Fact& fact) {
    if (!fact.stack) return;
    std::vector<FoldedFrame> shown =
        Fold(snapshot_.stacks[*fact.stack], RoleOf(snapshot_, fact), options_.all_frames);
    if (!options_.all_frames && shown.size() > brevity_.frames) {
      FoldRecursion(shown);
      is_shortened_ = true;
    }
    const size_t count = shown.size();
    // What a signal has interrupted matters as much as its handler.
    const auto signal = std::ranges::find(shown, true, &FoldedFrame::follows_signal);
    const size_t handlers = signal != shown.end() ? static_cast<size_t>(signal - shown.begin()) : 0;
    const size_t limit = options_.all_frames ? count : handlers + brevity_.frames;
    WriteFrames(std::span(shown).first(std::min(count, limit)));
    WriteLeftOut(9, count, limit, "frame");
    const std::string_view caveat = CaveatOf(snapshot_.stacks[*fact.stack], count);
    if (!caveat.empty()) Line(9, caveat);
  }

  void WriteRow(std::string_view time, std::string_view words, bool is_fault) {
    Line(4, fmt::format("{:>13}  {}{}", time, words, is_fault ? "  <-- the fault" : ""),
         is_fault ? kRed : "");
  }

  void WriteMoment(const Moment& moment, bool is_fault) {
    WriteRow(DescribeElapsed(moment), DescribeMoment(snapshot_, moment), is_fault);
    if (!moment.stack) return;
    is_shortened_ |= brevity_.frames_of_moment < 2;
    const Stack& stack = snapshot_.stacks[*moment.stack];
    std::vector<std::string> places;
    for (const Frame& frame : stack.frames) {
      if (options_.all_frames || (!frame.is_library && places.size() < brevity_.frames_of_moment)) {
        places.push_back(ShortFunctionName(frame) + " " + DescribeLocation(frame));
      }
    }
    if (places.empty()) return;
    Line(21, fmt::format("at {}{}", fmt::join(places, " < "),
                         stack.is_first_seen && places.size() > 1 ? " (as first seen)" : ""));
  }

  void WriteTimelines(const Finding& finding) {
    const Moment* fault = FindFault(snapshot_, finding);
    std::string last_row = DescribeUnlistedFault(snapshot_, finding);
    for (const ObjectId id : FirstOf(finding.objects, brevity_.timelines)) {
      const std::vector<Moment>& timeline = snapshot_.objects[id].timeline;
      Line(2, DescribeObject(snapshot_.objects[id]));
      const size_t early = timeline.size() - std::min(timeline.size(), brevity_.moments);
      if (early > 0) Line(4, "... after " + Counted(early, "earlier row"));
      is_shortened_ |= early > 0;
      for (const Moment& moment : std::span(timeline).subspan(early))
        WriteMoment(moment, &moment == fault);
      if (!last_row.empty()) WriteRow("then", std::exchange(last_row, ""), true);
      text_ += '\n';
    }
    WriteLeftOut(2, finding.objects.size(), brevity_.timelines, "timeline");
  }

  void WriteBlocked(std::span<const Fact> waits) {
    const auto steps =
        GatherRepeats(snapshot_, GroupParagraphs(snapshot_, waits), brevity_.repeats);
    for (const Repeats<Paragraph>& step : FirstOf(steps, brevity_.blocked)) {
      Line(2, fmt::format("Also blocked: {}, {}.",
                          DescribeGroup(snapshot_, step.front().actors, brevity_.members),
                          DescribeBlocked(snapshot_, step.front())));
      if (step.size() > 1) WriteWrapped(DescribeRepeats(snapshot_, step), "", 4);
      is_shortened_ |= step.size() > 1;
    }
    WriteLeftOut(2, steps.size(), brevity_.blocked, "wait");
  }

  const Snapshot& snapshot_;
  const RenderOptions& options_;
  Brevity brevity_;
  bool is_shortened_ = false;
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
