#include "libwaitgraph/monitor/steering/director.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "libwaitgraph/monitor/steering/staged_files.h"
#include "libwaitgraph/process/live_machine.h"

namespace waitgraph {
namespace {

using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr microseconds kShortestPause{100};
constexpr microseconds kLongestPause{5000};
constexpr milliseconds kShortestDeadline{5};
constexpr milliseconds kLimitAtExit{200};
// For the thread that has passed an awaited point to finish what it does there.
constexpr milliseconds kAfterAwaited{10};
// No hold lasts longer, by the clock. A replay waits that long for the thread that it names.
constexpr int kPatience = 10;
constexpr milliseconds kLeastPatience{3000};
constexpr uint32_t kMaxSittings = 100;

template <typename Word>
void StoreAndWake(Word& word, Word value) {
  std::atomic_ref(word).store(value);
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

}  // namespace

std::optional<microseconds> SeatKeeper::TakeTurn() {
  const Machine::Time before = std::exchange(now_, machine_.Now());
  const std::vector<size_t> taken = FindTaken();
  const std::optional<uint64_t> sleeps_before = std::exchange(sleeps_when_still_, std::nullopt);
  if (taken.empty()) return std::nullopt;
  if (ReleaseThoseMet(taken)) return kShortestPause;

  const StillnessQuestion question = QuestionFor(taken);
  const Stillness stillness = LookForStillness(machine_, question);
  stage_.tally().has_outlasted_sleep |= stillness.has_sleeper;
  for (const size_t seat : taken) {
    // The time that an exit gives to the others begins when they go on.
    if (seat == exit_seat() && taken.size() > 1) sittings_.at(seat) = {.since = now_};
    CountTime(seat, now_ - before, stillness);
    // A thread that spins or polls may be watching the clock.
    stage_.tally().has_outlasted_sleep |= sittings_.at(seat).used >= kShortestDeadline;
  }
  if (stillness.IsStill() && sleeps_before == stillness.sleeps) {
    Release(taken.front(), End::kStandstill);
    return kShortestPause;
  }
  if (stillness.IsStill()) sleeps_when_still_ = stillness.sleeps;
  for (const size_t seat : taken) {
    if (stillness.is_paused || !(stillness.is_deadline_near || IsOutOfTime(seat))) continue;
    stage_.tally().has_outlasted_sleep = true;
    Release(seat, End::kOutOfTime);
    return kShortestPause;
  }
  if (stillness.IsStill()) return kShortestPause;
  const auto cost = std::chrono::ceil<microseconds>(machine_.Now() - now_);
  return std::max(std::clamp(question.elapsed / 16, kShortestPause, kLongestPause), cost);
}

std::vector<size_t> SeatKeeper::FindTaken() {
  std::vector<size_t> taken;
  for (size_t seat = 0; seat <= exit_seat(); ++seat) {
    stage::Hold& hold = stage_.data().holds[seat];
    if (std::atomic_ref(hold.seat).load() != stage::kTaken) continue;
    taken.push_back(seat);
    Sitting& sitting = sittings_.at(seat);
    if (!sitting.since) sitting.since = now_;
    if (!sitting.passed_at && std::atomic_ref(hold.has_passed).load() != 0)
      sitting.passed_at = now_;
  }
  return taken;
}

bool SeatKeeper::ReleaseThoseMet(const std::vector<size_t>& taken) {
  const std::vector<RecipeHold>& holds = stage_.recipe().holds;
  uint32_t reached = 0;
  for (size_t seat = 0; seat < holds.size(); ++seat) {
    const bool is_over = !holds[seat].repeats && stage_.tally().holds[seat].sittings > 0;
    if (is_over || std::ranges::count(taken, seat) > 0) reached |= 1U << seat;
  }
  bool has_released = false;
  for (const size_t seat : taken) {
    const uint32_t partners = seat < holds.size() ? holds[seat].partners : 0;
    if (partners == 0 || (partners & ~reached) != 0) continue;
    Release(seat, End::kMet);
    has_released = true;
  }
  return has_released;
}

StillnessQuestion SeatKeeper::QuestionFor(const std::vector<size_t>& taken) const {
  StillnessQuestion question{.tickers = stage_.recipe().tickers};
  for (const size_t seat : taken) {
    const stage::Hold& hold = stage_.data().holds[seat];
    question.families.insert({hold.family, hold.pid});
    question.held.insert(hold.tid);
    const auto elapsed = now_ - sittings_.at(seat).since.value_or(now_);
    question.elapsed = std::max(question.elapsed, std::chrono::ceil<microseconds>(elapsed));
    question.horizon = std::max<microseconds>(question.horizon, LimitOf(seat));
  }
  return question;
}

void SeatKeeper::CountTime(size_t seat, Machine::Time::duration step, const Stillness& stillness) {
  Sitting& sitting = sittings_.at(seat);
  const Machine::Time since = sitting.since.value_or(now_);
  step = std::min(step, now_ - since);
  if (stillness.is_paused) sitting.since = since + step;
  if (!stillness.is_paused && !stillness.has_runner) sitting.slept += step;
  if (!sitting.first_cpu_time) sitting.first_cpu_time = stillness.cpu_time;
  const auto computed = stillness.cpu_time - std::min(*sitting.first_cpu_time, stillness.cpu_time);
  sitting.used = std::min<Machine::Time::duration>(sitting.slept + computed, now_ - since);
}

milliseconds SeatKeeper::LimitOf(size_t seat) const {
  return seat == exit_seat() ? kLimitAtExit : milliseconds(stage_.recipe().holds[seat].limit_ms);
}

bool SeatKeeper::IsOutOfTime(size_t seat) const {
  const Sitting& sitting = sittings_.at(seat);
  if (sitting.passed_at && now_ - *sitting.passed_at < kAfterAwaited) return false;
  const milliseconds limit = LimitOf(seat);
  if (now_ - sitting.since.value_or(now_) >= std::max(limit * kPatience, kLeastPatience))
    return true;
  if (seat != exit_seat() && stage_.purpose() == SharedStage::Purpose::kReplay) {
    const RecipeHold& hold = stage_.recipe().holds[seat];
    if (hold.partners != 0 || (hold.awaited && !sitting.passed_at)) return false;
  }
  return sitting.used >= limit;
}

void SeatKeeper::Release(size_t seat, End end) {
  stage::Hold& hold = stage_.data().holds[seat];
  Sitting& sitting = sittings_.at(seat);
  HoldTally& tally = stage_.tally().holds[seat];
  ++tally.sittings;
  if (end == End::kStandstill) ++tally.at_standstill;
  if (end == End::kOutOfTime) ++tally.out_of_time;
  if (std::atomic_ref(hold.has_passed).load() != 0) ++tally.after_awaited;
  sitting = {.in_all = sitting.in_all + sitting.used};
  if (seat != exit_seat() &&
      (end == End::kOutOfTime || sitting.in_all >= LimitOf(seat) || tally.sittings >= kMaxSittings))
    std::atomic_ref(hold.is_spent).store(1);
  StoreAndWake(hold.seat, stage::kReleased);
}

Director::Director(std::shared_ptr<SharedStage> stage)
    : stage_(std::move(stage)), thread_(&Director::Run, this) {}

Director::~Director() {
  is_over_ = true;
  uint32_t& bell = stage_->data().bell;
  StoreAndWake(bell, std::atomic_ref(bell).load() + 1);
  thread_.join();
}

void Director::Run() {
  constexpr microseconds kIdlePause{500'000};
  SeatKeeper keeper(*stage_, ThisMachine());
  uint32_t& bell = stage_->data().bell;
  for (;;) {
    const uint32_t rung = std::atomic_ref(bell).load();
    if (is_over_) return;
    ResolveNewModules();
    const timespec pause{0, keeper.TakeTurn().value_or(kIdlePause).count() % 1'000'000 * 1000};
    syscall(SYS_futex, &bell, FUTEX_WAIT, rung, &pause);
  }
}

void Director::ResolveNewModules() {
  if (stage_->places().empty()) return;
  stage::Stage& stage = stage_->data();
  const std::span<stage::Module> modules = RowsOf(stage.modules);
  // A row that is still being written has no key, and its writer will ring.
  for (size_t row = resolved_modules_; row < modules.size(); ++row) {
    stage::Module& module = modules[row];
    if (std::atomic_ref(module.key).load() == 0 || module.is_resolved != 0) continue;
    for (uint32_t place = 0; place < stage_->places().size(); ++place) {
      for (const CodeRange& range : StagedFile::Of(module).CodeOf(stage_->places()[place])) {
        const size_t count = RowsOf(stage.ranges).size();
        if (count == std::size(stage.ranges.rows)) break;
        stage.ranges.rows[count] = {range.begin, range.end, static_cast<uint32_t>(row), place};
        std::atomic_ref(stage.ranges.count).store(static_cast<uint32_t>(count + 1));
        places_with_code_ |= 1U << place;
      }
    }
    const std::vector<RecipeHold>& holds = stage_->recipe().holds;
    for (size_t i = 0; i < holds.size(); ++i)
      stage_->tally().holds[i].has_code = (stage_->BitsOf(holds[i].at) & ~places_with_code_) == 0;
    StoreAndWake(module.is_resolved, 1U);
    if (row == resolved_modules_) ++resolved_modules_;
  }
}

}  // namespace waitgraph
