#include "libwaitgraph/report/text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "libwaitgraph/model/describe.h"
#include "libwaitgraph/model/fields.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/paragraphs.h"

namespace waitgraph {
namespace {

constexpr size_t kMaxFramesShown = 16;
constexpr size_t kFunctionColumn = 28;
constexpr size_t kMaxVictimLines = 12;
constexpr size_t kLineWidth = 100;

class TextWriter {
 public:
  TextWriter(const Snapshot& snapshot, const RenderOptions& options)
      : snapshot_(snapshot), options_(options) {}

  std::string Take() { return std::move(text_); }

  void WriteFinding(const Finding& finding) {
    text_ += RenderNotice(fmt::format(
        "{}{}{}", finding.severity == Severity::kWarning ? "warning: " : "", finding.summary,
        finding.count > 1 ? fmt::format(" ({} times)", finding.count) : ""));
    text_ += '\n';
    WriteSteps(finding.steps);
    WriteVictims(finding.victims);
    for (const std::string& remark : finding.remarks) WriteWrapped(remark);
    WriteWrapped("Fix: " + finding.advice);
    Line(2, fmt::format("[{}, {}, fingerprint {}]", NameOf(finding.kind),
                        NameOf(finding.confidence), finding.fingerprint));
    text_ += '\n';
  }

  void WriteRuledOut(const Finding& cycle) {
    text_ += RenderNotice("ruled out: " + cycle.summary) + "\n";
    WriteSteps(cycle.steps);
  }

  void WriteSteps(std::span<const Step> steps) {
    const bool spans_processes = std::ranges::any_of(steps, [&](const Step& step) {
      return ProcessOf(step).pid != ProcessOf(steps.front()).pid;
    });
    for (const Paragraph& paragraph : GroupParagraphs(snapshot_, steps)) {
      const Step& head = paragraph.steps.front();
      is_about_now_ = head.relation <= Relation::kRelocks;
      std::string subject = DescribeGroup(snapshot_, paragraph.actors);
      if (spans_processes) subject += fmt::format(" of pid {}", ProcessOf(head).pid);
      Line(2, subject + " " + Predicate(paragraph));
      WriteStack(head.stack);
      for (const Step& step : paragraph.steps.subspan(1)) {
        if (const std::string detail = Detail(step); !detail.empty()) Line(4, detail);
        WriteStack(step.stack);
      }
      text_ += '\n';
    }
  }

  void WriteNotice(std::string_view text) { text_ += RenderNotice(text); }
  void WriteBlankLine() { text_ += '\n'; }

 private:
  const Process& ProcessOf(const Step& step) const {
    return snapshot_.processes[snapshot_.actors[step.actor].process];
  }

  void Line(size_t indent, std::string_view text) {
    text_.append(indent, ' ');
    text_ += ToPrintable(text);
    text_ += '\n';
  }

  void WriteWrapped(const std::string& text) {
    std::string line;
    size_t indent = 2;
    for (const absl::string_view word : absl::StrSplit(text, ' ')) {
      if (!line.empty() && indent + line.size() + word.size() >= kLineWidth) {
        Line(std::exchange(indent, 4), std::exchange(line, ""));
      }
      line.append(line.empty() ? "" : " ").append(word.data(), word.size());
    }
    Line(indent, line);
  }

  std::string Thing(const Step& step) const {
    return step.resource ? DescribeResource(snapshot_, *step.resource) : "something unknown";
  }

  std::string WaitQualifiers(const Step& step) const {
    const Actor& actor = snapshot_.actors[step.actor];
    const auto wait = std::ranges::find_if(
        actor.waits, [&](const Wait& each) { return each.resource == step.resource; });
    if (wait == actor.waits.end()) return "";
    const Resource& resource = snapshot_.resources[wait->resource];
    std::string words;
    if (wait->patience == Patience::kTimed) words += ", with a timeout";
    if (wait->patience == Patience::kRetried) words += ", with a timeout, again and again";
    if (IsLock(resource.kind) && resource.need == Need::kUnknown) words += ", owner unknown";
    if (step.confidence == Confidence::kInferred) words += " (inferred)";
    return words;
  }

  std::string Predicate(const Paragraph& paragraph) const {
    const Step& head = paragraph.steps.front();
    const bool is_plural = paragraph.actors.size() > 1;
    const std::string_view wait = is_plural ? "wait" : "waits";
    const std::string thing =
        paragraph.has_one_resource || !head.resource
            ? Thing(head)
            : fmt::format("one {} each", NounFor(snapshot_.resources[*head.resource].kind));
    switch (head.relation) {
      case Relation::kWaits:
        return fmt::format("{} for {}{}", wait, thing, WaitQualifiers(head));
      case Relation::kWaitsToRead:
        return fmt::format("{} to read {}{}", wait, thing, WaitQualifiers(head));
      case Relation::kRelocks:
        return fmt::format("{} {} back to leave a condition wait", is_plural ? "need" : "needs",
                           thing);
      case Relation::kCalled:
        return fmt::format("called {} and waited", thing);
      case Relation::kJoined:
        return head.resource ? "waited for " + thing : "joined itself";
      case Relation::kTook:
        return "took " + thing;
      case Relation::kTookToRead:
        return fmt::format("took {} for reading", thing);
      case Relation::kReached:
        return head.resource ? "was expected on " + thing : "reached an annotation";
      default:
        return fmt::format("{} {}", is_plural ? "are" : "is",
                           DescribeActivity(snapshot_.actors[head.actor]));
    }
  }

  std::string Holder(const Step& step) const {
    std::string holder = DescribeActor(snapshot_, step.actor);
    const Activity activity =
        is_about_now_ ? snapshot_.actors[step.actor].activity : Activity::kUnknown;
    if (activity == Activity::kExited) holder += ", which has exited";
    if (activity == Activity::kLostInFork) holder += ", which was left behind by fork";
    return step.confidence == Confidence::kInferred ? holder + " (inferred)" : holder;
  }

  std::string ServerDetail(const Step& step) const {
    const ResourceKind kind =
        step.resource ? snapshot_.resources[*step.resource].kind : ResourceKind::kExecutor;
    switch (kind) {
      case ResourceKind::kThreadExit:
        return "";  // The resource's own name says it.
      case ResourceKind::kProcessExit:
        return snapshot_.resources[*step.resource].holds.size() > 1 ? "such as " + Holder(step)
                                                                    : "";
      case ResourceKind::kPipeData:
      case ResourceKind::kSocketData:
        return "to be written by " + Holder(step);
      case ResourceKind::kPipeRoom:
      case ResourceKind::kSocketRoom:
        return "to be read by " + Holder(step);
      case ResourceKind::kCondvarWaiters:
        return "still waited on by " + Holder(step);
      default:
        return "served by " + Holder(step);
    }
  }

  std::string Detail(const Step& step) const {
    const std::string_view taken = step.stack ? ", taken" : "";
    const std::string actor = DescribeActor(snapshot_, step.actor);
    switch (step.relation) {
      case Relation::kHolds:
        return fmt::format("held by {}{}", Holder(step), taken);
      case Relation::kReads:
        return fmt::format("held for reading by {}{}", Holder(step), taken);
      case Relation::kQueued:
        return fmt::format("behind the queued writer {}", actor);
      case Relation::kServes:
        return ServerDetail(step);
      case Relation::kMayWake:
        return fmt::format("which presumably only {} could end", actor);
      case Relation::kSignalled:
        return fmt::format("last signalled by {}", actor);
      case Relation::kSignalledNobody:
        return fmt::format("last signalled by {}, when nobody was waiting", actor);
      case Relation::kWhileHolding:
        return fmt::format("while holding {}{}", Thing(step), taken);
      case Relation::kWhileServing:
        return fmt::format("from a task of {}", Thing(step));
      default:
        return fmt::format("which {} also took", actor);
    }
  }

  void WriteFrames(std::span<const Frame* const> frames) {
    size_t width = kFunctionColumn;
    for (const Frame* frame : frames) {
      const size_t size = ShortFunctionName(*frame).size();
      if (size <= 2 * kFunctionColumn) width = std::max(width, size);
    }
    for (const Frame* const& frame : frames) {
      Line(6, fmt::format("{} {:<{}}  {}", &frame == frames.data() ? "at" : "  ",
                          ShortFunctionName(*frame), width, DescribeLocation(*frame)));
    }
  }

  void WriteStack(std::optional<StackId> id) {
    if (!id) return;
    const Stack& stack = snapshot_.stacks[*id];
    const bool has_user_frame = SiteIndex(stack) < stack.frames.size();
    std::vector<const Frame*> shown;
    for (const Frame& frame : stack.frames) {
      if (!frame.is_library || !has_user_frame || options_.all_frames) shown.push_back(&frame);
    }
    const size_t count = shown.size();
    const size_t limit = options_.all_frames ? count : has_user_frame ? kMaxFramesShown : 4;
    WriteFrames(std::span(shown).first(std::min(count, limit)));
    if (count > limit) Line(9, fmt::format("... and {} more", count - limit));
    if (!has_user_frame && stack.is_cut_short) {
      Line(9, "(the caller is unknown; building with -fno-omit-frame-pointer helps)");
    } else if (stack.is_cut_short) {
      Line(9, "(stack cut short)");
    } else if (stack.is_first_seen && count > 1) {
      Line(9, "(the first stack seen at this site)");
    }
  }

  void WriteVictims(std::span<const Step> victims) {
    const std::vector<Paragraph> groups = GroupParagraphs(snapshot_, victims);
    for (size_t i = 0; i < std::min(groups.size(), kMaxVictimLines); ++i) {
      const Step& wait = groups[i].steps.front();
      const Resource* resource = wait.resource ? &snapshot_.resources[*wait.resource] : nullptr;
      const bool is_join = resource != nullptr && resource->kind == ResourceKind::kThreadExit &&
                           resource->holds.size() == 1;
      std::string line =
          fmt::format("Also blocked: {}, {}", DescribeGroup(snapshot_, groups[i].actors),
                      is_join ? "joining " + DescribeActor(snapshot_, resource->holds.front().actor)
                              : "waiting for " + Thing(wait));
      if (wait.stack) {
        const Stack& stack = snapshot_.stacks[*wait.stack];
        if (const size_t site = SiteIndex(stack); site < stack.frames.size()) {
          line += fmt::format(" in {} at {}", ShortFunctionName(stack.frames[site]),
                              DescribeLocation(stack.frames[site]));
        }
      }
      Line(2, line + ".");
    }
    if (groups.size() > kMaxVictimLines) {
      Line(2, fmt::format("Also blocked: threads in {} more waits, which the JSON report lists.",
                          groups.size() - kMaxVictimLines));
    }
  }

  const Snapshot& snapshot_;
  const RenderOptions& options_;
  std::string text_;
  bool is_about_now_ = false;  // For a past event, it does not matter who has exited since.
};

}  // namespace

std::string RenderText(const Report& report, const RenderOptions& options) {
  const Snapshot& snapshot = report.snapshot;
  TextWriter writer(snapshot, options);
  for (const Finding& finding : report.findings) writer.WriteFinding(finding);
  for (const Finding& cycle : report.ruled_out) writer.WriteRuledOut(cycle);
  if (!report.chains.empty()) {
    std::vector<ActorId> actors;
    for (const Step& step : report.chains) actors.push_back(step.actor);
    writer.WriteNotice(fmt::format("{}threads of {}", report.findings.empty() ? "" : "other ",
                                   DescribeProcessesOf(snapshot, actors)));
    writer.WriteBlankLine();
    writer.WriteSteps(report.chains);
  }
  for (const std::string& note : snapshot.blind_spots) writer.WriteNotice("note: " + note);
  if (report.findings.empty()) {
    writer.WriteNotice(snapshot.blind_spots.empty() ? "no findings"
                                                    : "no findings in what could be seen");
  }
  return writer.Take();
}

std::string RenderFinding(const Snapshot& snapshot, const Finding& finding,
                          const RenderOptions& options) {
  TextWriter writer(snapshot, options);
  writer.WriteFinding(finding);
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
