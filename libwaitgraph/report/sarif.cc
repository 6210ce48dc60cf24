#include "libwaitgraph/report/sarif.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "libwaitgraph/model/sites.h"
#include "libwaitgraph/model/verdict.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/escape.h"
#include "libwaitgraph/report/narration.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using Sarif = nlohmann::ordered_json;
using std::filesystem::path;

constexpr size_t kMaxRelatedLocations = 100;

std::string_view MeaningOf(FindingKind kind) {
  switch (kind) {
    case FindingKind::kDeadlock:
      return "A cycle of waits";
    case FindingKind::kSelfJoin:
      return "A thread joined itself";
    case FindingKind::kAbandonedLock:
      return "A wait for a lock whose owner is gone";
    case FindingKind::kPoolStarvation:
      return "Every thread of a pool waits for work that only the pool can do";
    case FindingKind::kDeadExecutor:
      return "A wait for, or work posted to, an executor that no thread serves any more";
    case FindingKind::kStall:
      return "Stuck with no provable cause";
    case FindingKind::kLockHeldDispatch:
      return "A lock held across a call to another executor or service, or across a suspension";
    case FindingKind::kLockHeldJoin:
      return "A join under a lock that the joined thread takes";
    case FindingKind::kLockOrder:
      return "An order of acquisitions that can deadlock";
    case FindingKind::kExecutorCycle:
      return "Executors that call each other synchronously, or against their layers";
    case FindingKind::kWrongThread:
      return "Code or a destructor ran on the wrong thread";
    case FindingKind::kLifecycle:
      return "An object broke its shutdown protocol";
    case FindingKind::kLease:
      return "Timeouts that disagree";
    case FindingKind::kAnnotationMisuse:
      return "A misused annotation";
    case FindingKind::kLockMisuse:
      return "A lock or condition variable was used against its rules";
    case FindingKind::kCrash:
      return "The program crashed while a thread was held up";
  }
  return "A kind of finding from a later release of waitgraph";
}

// Brackets would make a link, and braces a placeholder.
Sarif Message(std::string_view text) {
  return {{"text", absl::StrReplaceAll(
                       ToPrintable(text),
                       {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}})}};
}

std::string EncodedPath(std::string_view text) { return PercentEncoded(text, "/-._~"); }

path RepositoryAround(const path& start) {
  std::error_code ignored;
  for (path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    if (exists(folder / ".git", ignored)) return folder;
  }
  return {};
}

// A build folder is usually inside the repository. If not, the source files show where that is.
path FindSourceRoot(const Report& report, const RenderOptions& options) {
  std::error_code ignored;
  if (!options.source_root.empty())
    return absolute(path(options.source_root), ignored).lexically_normal();
  path root = RepositoryAround(std::filesystem::current_path(ignored));
  for (const auto* list : {&report.findings, &report.hints}) {
    for (const Finding& finding : *list) {
      for (const Fact& fact : finding.facts) {
        const Frame* site = SiteOf(report.snapshot, fact.stack);
        if (root.empty() && site != nullptr && site->file.starts_with('/'))
          root = RepositoryAround(site->file);
      }
    }
  }
  return root.empty() ? std::filesystem::current_path(ignored) : root;
}

class SarifWriter {
 public:
  SarifWriter(const Report& report, const RenderOptions& options)
      : snapshot_(report.snapshot), options_(options), root_(FindSourceRoot(report, options)) {}

  std::string RootUri() const { return "file://" + EncodedPath((root_ / "").native()); }

  Sarif Result(const Finding& finding, size_t rule_index) const {
    std::string text = finding.summary + ".";
    if (!finding.tests.empty()) text += fmt::format(" In test {}.", JoinWords(finding.tests));
    for (const std::string& remark : Remarks(snapshot_, finding)) text += " " + remark;
    text += " Fix: " + finding.advice;
    if (!finding.recipe.empty()) {
      text +=
          fmt::format(" {} {} {}", DescribeReplays(finding), fmt::join(finding.recipe_steps, " "),
                      ReplayCommand(finding, options_.command));
    }
    Sarif result = {
        {"ruleId", KindNameOf(finding)},
        {"ruleIndex", rule_index},
        {"level", finding.severity == Severity::kHint ? "note" : NameOf(finding.severity)},
        {"message", Message(text)},
        {"partialFingerprints",
         // GitHub follows a result by the second alone.
         {{"waitgraph/v1", ToValidUtf8(finding.fingerprint)},
          {"primaryLocationLineHash", ToValidUtf8(finding.fingerprint) + ":1"}}},
        {"occurrenceCount", std::max<uint64_t>(finding.count, 1)},
        {"properties",
         {{"confidence", SavedNameOf(finding.unknowns, "confidence", finding.confidence)}}}};
    if (finding.is_new) result["baselineState"] = *finding.is_new ? "new" : "unchanged";
    for (const std::string& test : finding.tests)
      result["properties"]["tests"].push_back(ToValidUtf8(test));
    const Frame* place = MainPlace(finding);
    result["locations"].push_back(Location(place != nullptr ? *place : Frame()));
    for (const Paragraph& paragraph : GroupParagraphs(snapshot_, finding.facts)) {
      const std::string head =
          DescribeSubject(snapshot_, paragraph, false) + " " + DescribeHead(snapshot_, paragraph);
      AddStack(result, paragraph.facts.front().stack, head);
      for (const Fact& fact : paragraph.facts.subspan(1))
        AddStack(result, fact.stack, DescribeDetail(snapshot_, paragraph, fact));
    }
    return result;
  }

 private:
  // Empty for a file outside the repository.
  path Relative(const Frame& frame) const {
    const path file = path(frame.file).lexically_normal();
    path relative = file.is_absolute() ? file.lexically_relative(root_) : file;
    return relative.empty() || *relative.begin() == ".." ? path() : relative;
  }

  // Threads reach a cycle in any order, so the earliest of its places stands for it.
  const Frame* MainPlace(const Finding& finding) const {
    const auto rank = [&](const Frame& frame) {
      return std::tuple(Relative(frame).empty(), frame.file.empty(), frame.file, frame.line);
    };
    const Frame* best = nullptr;
    for (const Fact& fact : finding.facts) {
      if (!OpensParagraph(fact.relation) || !fact.stack) continue;
      const Stack& stack = snapshot_.stacks[*fact.stack];
      const std::span frames = std::span(stack.frames).subspan(SiteIndex(stack));
      const auto own = std::ranges::find_if(frames, [&](const Frame& frame) {
        return !frame.is_library && !Relative(frame).empty();
      });
      const Frame* place = own != frames.end() ? &*own : SiteOf(snapshot_, fact.stack);
      if (place != nullptr && (best == nullptr || rank(*place) < rank(*best))) best = place;
    }
    return best;
  }

  Sarif Location(const Frame& frame) const {
    Sarif location = Sarif::object();
    const std::string& file = frame.file.empty() ? frame.module : frame.file;
    if (const path relative = Relative(frame); !relative.empty()) {
      location["physicalLocation"]["artifactLocation"] = {{"uri", EncodedPath(relative.native())},
                                                          {"uriBaseId", "SRCROOT"}};
    } else if (!file.empty()) {
      location["physicalLocation"]["artifactLocation"] = {
          {"uri", (file.starts_with('/') ? "file://" : "") + EncodedPath(file)}};
    } else {
      location["physicalLocation"]["artifactLocation"] = {{"uri", "."}, {"uriBaseId", "SRCROOT"}};
    }
    // GitHub refuses a location without a file, and shows none without a line.
    location["physicalLocation"]["region"] = {
        {"startLine", frame.file.empty() ? 1 : std::max(frame.line, 1)}};
    if (!frame.function.empty()) {
      location["logicalLocations"].push_back(
          {{"fullyQualifiedName", ToPrintable(frame.function)}, {"kind", "function"}});
    }
    return location;
  }

  void AddStack(Sarif& result, std::optional<StackId> id, const std::string& caption) const {
    const Frame* site = SiteOf(snapshot_, id);
    if (site == nullptr || result["relatedLocations"].size() == kMaxRelatedLocations) return;
    Sarif related = Location(*site);
    related["id"] = result["relatedLocations"].size();
    related["message"] = Message(caption);
    result["relatedLocations"].push_back(std::move(related));
    Sarif stack = {{"message", Message(caption)}, {"frames", Sarif::array()}};
    for (const Frame& frame : snapshot_.stacks[*id].frames) {
      if (!frame.is_library || options_.all_frames)
        stack["frames"].push_back({{"location", Location(frame)}});
    }
    Sarif& stacks = result["stacks"];
    if (std::find(stacks.begin(), stacks.end(), stack) == stacks.end())
      stacks.push_back(std::move(stack));
  }

  const Snapshot& snapshot_;
  const RenderOptions& options_;
  path root_;
};

}  // namespace

std::string RenderSarif(const Report& report, const RenderOptions& options) {
  const SarifWriter writer(report, options);
  Sarif run = {{"tool", {{"driver", {{"name", "waitgraph"}, {"version", WAITGRAPH_VERSION}}}}},
               {"originalUriBaseIds", {{"SRCROOT", {{"uri", writer.RootUri()}}}}},
               {"results", Sarif::array()}};
  // What SARIF calls a rule is a kind here.
  std::map<std::string_view, size_t> positions;
  const auto declare = [&](std::string_view name, FindingKind kind) {
    const auto [position, is_new] = positions.try_emplace(name, positions.size());
    if (is_new)
      run["tool"]["driver"]["rules"].push_back(
          {{"id", name},
           {"shortDescription", Message(MeaningOf(kind))},
           {"fullDescription",
            Message(fmt::format("{}, as seen while the program ran.", MeaningOf(kind)))},
           {"help", Message(fmt::format("The result's message ends with a fix, and its related "
                                        "locations show each thread's part. The manual's "
                                        "findings.md explains {}.",
                                        name))}});
    return position->second;
  };
  for (const auto& kind : NamesOf(FindingKind())) declare(kind.name, kind.value);
  for (const auto* list : {&report.findings, &report.hints}) {
    for (const Finding& finding : *list) {
      const size_t position = declare(KindNameOf(finding), finding.kind);
      run["results"].push_back(writer.Result(finding, position));
    }
  }
  Sarif notes = Sarif::array();
  for (const std::string& note : DescribeBlindSpots(report.snapshot))
    notes.push_back({{"level", "warning"}, {"message", Message(note)}});
  for (const std::string& line : DescribeSuppressions(report))
    notes.push_back({{"level", "note"}, {"message", Message(line)}});
  run["invocations"].push_back({{"executionSuccessful", VerdictOf(report) != Verdict::kIncomplete},
                                {"toolExecutionNotifications", std::move(notes)}});
  const Sarif document = {{"$schema",
                           "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                           "sarif-schema-2.1.0.json"},
                          {"version", "2.1.0"},
                          {"runs", Sarif::array({std::move(run)})}};
  return document.dump(1) + "\n";
}

}  // namespace waitgraph
