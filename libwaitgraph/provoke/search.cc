#include "libwaitgraph/provoke/search.h"

#include <algorithm>
#include <cmath>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/monitor/last_look.h"
#include "libwaitgraph/provoke/crashes.h"
#include "libwaitgraph/provoke/docket.h"
#include "libwaitgraph/provoke/refinement.h"
#include "libwaitgraph/provoke/rehearsal.h"
#include "libwaitgraph/report/recipe_text.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using Seconds = std::chrono::duration<double>;
using Purpose = SharedStage::Purpose;

bool IsAnError(const Finding& finding) { return finding.severity == Severity::kError; }

// A finding whose recipe has not struck every time.
struct Unsure {
  TrialResult run;
  Rehearsed best;
  FindingKind kind;
  uint64_t last_run;  // After which it is told as it is.
  int rehearsals = 0;
};

class Searcher {
 public:
  Searcher(TrialSetup setup, const SearchOptions& options, SearchAudience& audience)
      : options_(options),
        audience_(audience),
        runner_(std::move(setup), options.jobs, [this](const Trial& it) { OnTick(it); }),
        agenda_(options.seed),
        summary_{.seed = options.seed} {
    if (options.budget)
      deadline_ =
          Runner::Clock::now() + std::chrono::ceil<Runner::Clock::duration>(*options.budget);
  }

  absl::StatusOr<SearchResult> Run() {
    if (RunUnsteered()) RunSteered();
    runner_.AbandonAll();
    PublishUnsure();
    if (!runner_.failure().ok()) return runner_.failure();
    Report& report = result_.report;
    Append(report, docket_.TakeUnsettled());
    result_.interruption = runner_.interruption();
    if (result_.interruption != 0) {
      report.snapshot.blind_spots.push_back({.kind = BlindSpotKind::kCutShort,
                                             .name = "the search",
                                             .detail = NameOfSignal(result_.interruption)});
    }
    report.search = Summary();
    Consolidate(report);
    triage().Apply(report);
    return std::move(result_);
  }

 private:
  const Triage& triage() const { return runner_.setup().options.triage; }

  SearchSummary Summary() {
    summary_.points = agenda_.point_count();
    summary_.points_tried = agenda_.tried_count();
    return summary_;
  }

  void OnTick(const Trial& trial) {
    audience_.OnProgress(Summary(), is_replaying_);
    if (summary_.runs > 0 || has_told_suspicion_) return;
    constexpr Seconds kLongRun{10};
    if (trial.Age() > kLongRun && !std::exchange(has_told_length_, true)) audience_.OnLongRun();
    const Report report = trial.ReportSoFar();
    const auto error = std::ranges::find_if(report.findings, IsAnError);
    // One that ends the run is told in full a moment later.
    if (error == report.findings.end() || !std::exchange(has_seen_suspicion_, true)) return;
    has_told_suspicion_ = true;
    audience_.OnSuspicion(*error);
  }

  // Returns whether there is a search to be made.
  bool RunUnsteered() {
    if (!runner_.Start({}, Purpose::kSearch)) return false;
    std::optional<TrialResult> run = runner_.Await(deadline_);
    const bool is_whole = run.has_value();
    if (!is_whole) run = runner_.CutShort();
    if (!run) return false;
    summary_.runs = 1;
    unsteered_took_ = run->took;
    usual_timeouts_ = TimeoutsIn(run->profile);
    result_.report.snapshot.blind_spots = std::exchange(run->report.snapshot.blind_spots, {});
    if (run->profile.is_partial)
      result_.report.snapshot.blind_spots.push_back({BlindSpotKind::kTooManyPoints});
    Learn(*run, {});
    if (KeepNewErrors(run->report)) Publish(*run, Unrehearsed(*run));
    const bool has_news = has_failure_;
    if (is_whole) result_.own_status = run->status;
    result_.is_budget_too_small = !is_whole && runner_.interruption() == 0;
    const bool can_go_on = is_whole && run->status == 0 && agenda_.point_count() > 0;
    if (!has_news && !can_go_on) audience_.OnOnlyRun(*run);
    return can_go_on && (!has_news || options_.keeps_going);
  }

  void RunSteered() {
    std::deque<Plan> under_way;
    for (bool goes_on = true; goes_on;) {
      while (summary_.runs + under_way.size() < options_.runs && runner_.HasRoom() &&
             Runner::Clock::now() < deadline_) {
        std::optional<Plan> plan = TakeNextPlan();
        if (!plan || !runner_.Start(WithPatience(plan->recipe), Purpose::kSearch)) break;
        under_way.push_back(*std::move(plan));
      }
      std::optional<TrialResult> run = runner_.Await(deadline_);
      if (!run) return;
      const Plan plan = std::move(under_way.front());
      under_way.pop_front();
      ++summary_.runs;
      run->recipe.timeout_s = plan.recipe.timeout_s;
      has_outlasted_patience_ |= run->has_timed_out;
      agenda_.CountAsTried(plan.recipe);
      Judge(*run);
      if (HasNewError(run->report)) {
        runner_.AbandonAll();
        postponed_.insert(postponed_.begin(), under_way.begin(), under_way.end());
        under_way.clear();
      }
      Digest(*run, plan);
      if (unsure_ && summary_.runs >= unsure_->last_run) PublishUnsure();
      goes_on = !has_failure_ || options_.keeps_going;
    }
  }

  std::optional<Plan> TakeNextPlan() {
    std::optional<Plan> plan;
    do {
      plan = postponed_.empty() ? agenda_.Next() : postponed_.front();
      if (!postponed_.empty()) postponed_.pop_front();
    } while (plan && plan->prediction && docket_.HasStruck(*plan->prediction));
    if (plan) plan->recipe.timeout_s = TimeoutFor(*plan);
    return plan;
  }

  // For a hang beside a heartbeat, where something can always move. 0 if the user has given one.
  uint32_t TimeoutFor(const Plan& plan) const {
    constexpr Seconds kLeast{3};
    constexpr Seconds kStartOfATest{1};
    constexpr int kSlowdown = 5;
    if (runner_.setup().options.timeout) return 0;
    Seconds usual = unsteered_took_;
    if (!plan.recipe.test.name().empty())
      usual = std::min<Seconds>(usual, std::chrono::microseconds(plan.span_us) + kStartOfATest);
    Seconds timeout = kLeast + kSlowdown * usual;
    for (const RecipeHold& hold : plan.recipe.holds)
      timeout += 2 * std::chrono::milliseconds(hold.limit_ms);
    return static_cast<uint32_t>(std::lround(timeout.count()));
  }

  // A slow run looks like a hung one, so the first to count as hung has had far longer.
  Recipe WithPatience(Recipe recipe) const {
    constexpr uint32_t kLeastSeconds = 15;
    constexpr int kTimesUnsteered = 3;
    if (recipe.timeout_s == 0 || has_outlasted_patience_) return recipe;
    recipe.timeout_s = std::max({kLeastSeconds, 2 * recipe.timeout_s,
                                 static_cast<uint32_t>(kTimesUnsteered * unsteered_took_.count())});
    return recipe;
  }

  void Judge(TrialResult& run) const {
    run.report.snapshot.blind_spots.clear();
    if (run.status != 0) NoteCrash(run, usual_timeouts_, BaseName(runner_.setup().command.front()));
  }

  bool HasNewError(const Report& report) const {
    return std::ranges::any_of(report.findings, [&](const Finding& it) {
      return IsAnError(it) && !published_.contains(it.fingerprint);
    });
  }

  void Learn(const TrialResult& run, const Plan& plan) {
    Plan followed = plan;
    followed.recipe.timeout_s = 0;
    agenda_.Learn(run.profile, followed);
    for (Plan& urgent : docket_.Enter(run.report, run.profile, followed.recipe))
      agenda_.AddUrgent(std::move(urgent));
  }

  void Digest(TrialResult& run, const Plan& plan) {
    if (std::ranges::any_of(run.report.findings, IsAnError)) {
      docket_.NoteStrike(run.report, plan.prediction);
      if (KeepNewErrors(run.report)) Rehearse(std::move(run));
      return;
    }
    if (plan.prediction) docket_.NoteMiss(*plan.prediction, run.recipe, run.profile);
    if (run.status == 0) return Learn(run, plan);
    run.recipe.timeout_s = 0;
    if (summary_.failed_runs++ == 0) result_.failed_recipe = FormatRecipe(run.recipe);
    if (HasMissedDeadline(run.profile, usual_timeouts_)) agenda_.DistrustTickers();
  }

  // Returns whether any is left.
  bool KeepNewErrors(Report& report) const {
    std::erase_if(report.findings, [&](const Finding& it) {
      return !IsAnError(it) || published_.contains(it.fingerprint);
    });
    report.hints.clear();
    return !report.findings.empty();
  }

  Report Triaged(Report report) const {
    triage().Apply(report);
    return report;
  }

  static uint32_t TimeoutOfReplays(const TrialResult& run) {
    constexpr uint32_t kForPatientHolds = 3;
    return run.recipe.timeout_s == 0 ? 0 : run.recipe.timeout_s + kForPatientHolds;
  }

  static Rehearsed Unrehearsed(const TrialResult& run) {
    return {run.recipe, {}, ExplainRecipe(run.recipe, CastOf(run.recipe, run.profile))};
  }

  // A hang may have come by chance, so one without a sure recipe waits a while for a better one.
  void Rehearse(TrialResult run) {
    constexpr uint64_t kRunsForABetterRecipe = 20;
    constexpr int kMostRehearsals = 4;
    const Report told = Triaged(run.report);
    if (std::ranges::none_of(told.findings, CountsAsFailure)) return Publish(run, Unrehearsed(run));
    const FindingKind kind = told.findings.front().kind;
    const auto strikes = [&](TrialResult& replay) {
      Judge(replay);
      return std::ranges::count(replay.report.findings, kind, &Finding::kind) > 0;
    };
    is_replaying_ = true;
    Rehearsed best = Rehearsal(runner_, strikes, summary_.replays)
                         .Settle(run, Unrehearsed(run), TimeoutOfReplays(run));
    is_replaying_ = false;
    if (unsure_ && unsure_->kind != kind) PublishUnsure();
    if (!unsure_) {
      unsure_ = {std::move(run), std::move(best), kind, summary_.runs + kRunsForABetterRecipe};
    } else if (best.IsBetterThan(unsure_->best)) {
      unsure_->run = std::move(run);
      unsure_->best = std::move(best);
    }
    if (unsure_->best.is_sure() || ++unsure_->rehearsals == kMostRehearsals) PublishUnsure();
  }

  void PublishUnsure() {
    if (std::optional<Unsure> it = std::exchange(unsure_, std::nullopt)) Publish(it->run, it->best);
  }

  void Publish(TrialResult& run, Rehearsed best) {
    const auto& given = runner_.setup().options.timeout;
    best.recipe.timeout_s = !run.has_timed_out ? 0
                            : given            ? static_cast<uint32_t>(std::ceil(given->count()))
                                               : TimeoutOfReplays(run);
    for (Finding& finding : run.report.findings) {
      published_.insert(finding.fingerprint);
      finding.recipe = FormatRecipe(best.recipe);
      finding.recipe_steps = best.steps;
      if (best.replays.tried > 0) finding.replays = best.replays;
      // A stack does not tell the instances of a parameterised case apart.
      const TestCase& test = best.recipe.test;
      if (!test.gtest.empty() || (finding.tests.empty() && !test.ctest.empty()))
        finding.tests = {test.name()};
    }
    Append(result_.report, run.report);
    triage().Apply(run.report);
    if (!run.report.findings.empty()) audience_.OnFindings(run);
    has_failure_ |= std::ranges::any_of(run.report.findings, CountsAsFailure);
  }

  const SearchOptions& options_;
  SearchAudience& audience_;
  Runner runner_;
  Agenda agenda_;
  Docket docket_;
  std::deque<Plan> postponed_;  // They were under way when a finding needed the runner.
  SearchSummary summary_;
  SearchResult result_;
  std::set<std::string> published_;
  std::set<HoldPoint> usual_timeouts_;
  Seconds unsteered_took_{};
  Runner::Clock::time_point deadline_ = Runner::Clock::time_point::max();
  std::optional<Unsure> unsure_;
  bool has_failure_ = false;
  bool has_outlasted_patience_ = false;
  bool is_replaying_ = false;
  bool has_told_length_ = false;
  bool has_seen_suspicion_ = false;
  bool has_told_suspicion_ = false;
};

}  // namespace

absl::StatusOr<SearchResult> Search(TrialSetup setup, const SearchOptions& options,
                                    SearchAudience& audience) {
  return Searcher(std::move(setup), options, audience).Run();
}

}  // namespace waitgraph
