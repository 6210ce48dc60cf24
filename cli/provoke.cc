#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/own_process.h"
#include "cli/shim_path.h"
#include "interpose/abi/protocol.h"
#include "libwaitgraph/diagnose/failure.h"
#include "libwaitgraph/diagnose/outputs.h"
#include "libwaitgraph/diagnose/reporter.h"
#include "libwaitgraph/monitor/last_look.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/report/recipes.h"
#include "libwaitgraph/report/sentences.h"
#include "libwaitgraph/report/text.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/own_signals.h"
#include "libwaitgraph/util/stderr.h"

namespace waitgraph::cli {
namespace {

class Console final : public SearchAudience {
 public:
  Console(const ProvokeOptions& options, const std::vector<std::string>& command)
      : options_(options), style_(ForStream(options.common.render, STDERR_FILENO)) {
    style_.command = command;
  }

  void OnProgress(const SearchSummary& summary, bool is_replaying) override {
    if (!is_terminal_) return;
    const std::string doing = summary.runs == 0 ? "running it unsteered"
                              : is_replaying    ? "it has happened; replaying the recipe"
                                                : DescribeSearch(summary);
    WriteToStderr(fmt::format("\rwaitgraph: {}\x1b[K", doing));
    has_progress_line_ = true;
  }

  void OnSuspicion(const Finding& finding) override {
    EndProgress();
    Say(fmt::format("with no thread held: {}; if it does not end, press Ctrl-C or give --timeout",
                    finding.summary));
  }

  void OnLongRun() override {
    EndProgress();
    Say("the first run, with no thread held, has not ended yet; if it should have, give --timeout");
  }

  void OnFindings(const TrialResult& run) override {
    ShowOutput(run);
    for (const Finding& finding : run.report.findings)
      WriteToStderr(RenderFinding(run.report.snapshot, finding, style_));
    if (run.report.findings.front().kind == FindingKind::kStall)
      WriteToStderr(RenderChains(run.report, style_));
  }

  void OnOnlyRun(const TrialResult& run) override { ShowOutput(run); }

  void SumUp(const SearchResult& result) {
    EndProgress();
    const Report& report = result.report;
    for (const Finding& hint : report.hints) {
      if (style_.hides_hints) {
        Say(fmt::format("{}. {}", hint.summary, DescribeSettlement(hint)));
      } else {
        WriteToStderr(RenderFinding(report.snapshot, hint, style_));
      }
    }
    for (const std::string& note : DescribeBlindSpots(report.snapshot)) Say("note: " + note);
    for (const std::string& line : DescribeSuppressions(report)) Say(line);
    const SearchSummary search = report.search.value_or(SearchSummary());
    if (search.failed_runs > 0) {
      Say(fmt::format(
          "note: {} failed with no hang, perhaps only because a hold outlasted a deadline of the "
          "program's; to see the first: {}",
          Counted(search.failed_runs, "steered run"),
          ReplayCommand({.recipe = result.failed_recipe}, style_.command)));
    }
    Say(DescribeEnd(result, search));
  }

 private:
  std::string DescribeEnd(const SearchResult& result, const SearchSummary& search) const {
    const Report& report = result.report;
    const int status = result.own_status;
    if (status != 0 && report.findings.empty()) {
      return fmt::format(
          "the command fails by itself, with {}, so nothing was steered; fix that first",
          WIFEXITED(status) ? fmt::format("status {}", WEXITSTATUS(status))
                            : NameOfSignal(WTERMSIG(status)));
    }
    if (result.is_budget_too_small && report.findings.empty()) {
      return "the first run outlasted --budget, so nothing was steered; raise that, or give "
             "--timeout if the command hangs by itself";
    }
    const std::string verdict = report.findings.empty()
                                    ? DescribeVerdict(report)
                                    : Counted(report.findings.size(), "finding");
    if (search.points == 0 && report.findings.empty())
      return verdict + ": no two threads were seen, so there is nothing to steer";
    const std::string_view rest = !report.findings.empty()             ? ""
                                  : search.runs < options_.search.runs ? ""
                                  : search.points_tried < search.points
                                      ? "; raise --runs to try the rest"
                                      : "; raise --runs to try them in pairs";
    return fmt::format("{} in {}{}", verdict, DescribeSearch(search), rest);
  }

  void EndProgress() {
    if (std::exchange(has_progress_line_, false)) WriteToStderr("\r\x1b[K");
  }

  void ShowOutput(const TrialResult& run) {
    EndProgress();
    WriteAll(STDOUT_FILENO, run.out);
    WriteToStderr(run.err);
  }

  const ProvokeOptions& options_;
  RenderOptions style_;
  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  bool has_progress_line_ = false;
};

}  // namespace

int Provoke(const ProvokeOptions& options, const std::vector<std::string>& command) {
  const Options& common = options.common;
  if (const absl::StatusOr<std::string> shim = FindShim(); !shim.ok()) return Fail(shim.status());
  const std::string program = FindInPath(command.front());
  if (access(program.c_str(), X_OK) != 0) return Run(common, command);  // It says why.
  const absl::StatusOr<OutputFiles> outputs = BeginOutputs(common, {program});
  if (!outputs.ok()) return Fail(outputs.status());
  // Each run inherits our limits and signals, so they change only after the last.
  const std::optional<std::string> servers = ConfigureDebugFiles(common);
  const auto run = [&](const Options& of_trial, const std::vector<std::string>& narrowed) {
    if (servers) setenv("DEBUGINFOD_URLS", servers->c_str(), 1);
    return Run(of_trial, narrowed);
  };
  Console console(options, command);
  const absl::StatusOr<SearchResult> result =
      Search({run, common, command}, options.search, console);
  ConfigureOwnProcess(common);
  if (!result.ok()) return Fail(result.status());
  const absl::Status written = outputs->Write(result->report, common.render);
  console.SumUp(*result);
  RunFindingHooks(result->report, common);

  if (!written.ok()) return Fail(written);
  if (const int failure = FailureStatusOf(result->report, common); failure != 0) return failure;
  if (result->interruption != 0) DieOf(result->interruption);
  if (result->is_budget_too_small) return protocol::kFailureStatus;
  const int status = result->own_status;
  if (WIFSIGNALED(status)) DieOf(WTERMSIG(status));
  return WEXITSTATUS(status);
}

}  // namespace waitgraph::cli
