#include "libwaitgraph/monitor/monitor.h"

#include <poll.h>

#include <algorithm>

#include "libwaitgraph/analysis/merge.h"
#include "libwaitgraph/diagnose/failure.h"
#include "libwaitgraph/diagnose/missing_shim.h"
#include "libwaitgraph/monitor/last_waits.h"
#include "libwaitgraph/monitor/steering/replay.h"
#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

constexpr auto kGlanceGap = std::chrono::milliseconds(80);
constexpr auto kForkPatience = std::chrono::milliseconds(250);
constexpr auto kStragglerPatience = std::chrono::milliseconds(250);

BlindSpot CutShortBy(std::string cause) {
  return {.kind = BlindSpotKind::kCutShort, .name = "the command", .detail = std::move(cause)};
}

Launch LaunchOf(const WatchedProcess& process) {
  return {process.handle().pid(), process.ledger().ParentPid(),
          process.ledger().FolderAndCommand()};
}

}  // namespace

Monitor::Monitor(MonitorOptions options, OutputFiles outputs, Listener listener, pid_t first_pid)
    : options_(std::move(options)),
      listener_(std::move(listener)),
      first_(first_pid),
      test_names_([this](pid_t pid) {
        const WatchedProcess* process = tree_.Find(pid);
        return process != nullptr ? std::optional(LaunchOf(*process)) : std::nullopt;
      }),
      pipeline_({.runtime_lines = options_.render.all_frames},
                [this](pid_t pid) { return test_names_.Of(pid); }),
      reporter_(options_, std::move(outputs)),
      database_(options_),
      tree_(ThisMachine(), clock_, watched_, first_pid, reporter_),
      hangs_(clock_, tree_, database_, pipeline_, options_.triage, reporter_,
             std::chrono::duration_cast<Duration>(options_.grace)),
      ender_(clock_, reporter_, first_pid, options_.on_deadlock == OnDeadlock::kAbort) {
  reporter_.SetUnfinished(true);
  if (!IsProcOurs()) {
    tree_.DistrustProc();
    reporter_.Note({BlindSpotKind::kForeignProc});
  }
  if (options_.publish)
    publishing_.emplace(clock_, *options_.publish, reporter_, watched_, database_);
  if (options_.stage) director_.emplace(options_.stage);
  if (options_.timeout)
    deadline_ = clock_.Now() + std::chrono::duration_cast<Duration>(*options_.timeout);
  if (options_.stall_after)
    hangs_.standstill().SetLimit(std::chrono::duration_cast<Duration>(*options_.stall_after));
}

void Monitor::TakeTurn(int wake_fd) {
  Attempt([&] { Wait(wake_fd); });
  Attempt([&] { DoWhatIsDue(); });
  if (options_.timeout && clock_.Now() >= deadline_) {
    TimeOut(*options_.timeout, "--timeout");
  } else if (options_.stall_after && hangs_.standstill().TakeVerdict()) {
    if (options_.on_deadlock == OnDeadlock::kWait) {
      Attempt([&] { hangs_.LookAtTimeout(*options_.stall_after); });
    } else {
      TimeOut(*options_.stall_after, "--stall-after");
    }
  }
  ender_.KillSurvivors();
}

void Monitor::DoWhatIsDue() {
  HandleCalls();
  RetireExited();
  NoteIfFirstVanished();
  last_look_.ForgetOld();
  const bool is_glance_due = clock_.Now() >= next_glance_;
  if (is_glance_due) Glance();
  if (is_glance_due || histories_.has_busy_log()) histories_.DrainLogs(watched_);
  LookIfDue();
  if (publishing_ && clock_.Now() >= publishing_->next_turn()) publishing_->TakeTurn();
  if (const auto problem = database_.TakeProblem()) reporter_.Note(*problem);
  reporter_.FlushFindings();
  AnswerLookRequests();
}

void Monitor::Glance() {
  bool has_any_run = false;
  for (auto& [pid, process] : watched_) {
    if (process.MayHaveBecomeStuck()) hangs_.schedule().Alert();
    if (process.TakeClaimNews() || director_) hangs_.schedule().Nudge();
    has_any_run |= process.HasJustRun();
  }
  hangs_.schedule().NoteRest(has_any_run);
  next_glance_ = clock_.Now() + kGlanceGap;
}

void Monitor::LookIfDue() {
  if (clock_.Now() < hangs_.schedule().next()) return;
  if (first_.HasExited()) tree_.ForgetFirst();
  const std::vector<pid_t> condemned = hangs_.Look();
  if (options_.on_deadlock != OnDeadlock::kWait) End(condemned);
}

void Monitor::TimeOut(std::chrono::duration<double> limit, const char* option) {
  deadline_ = Instant::max();
  if (first_.HasExited()) tree_.ForgetFirst();
  std::vector<pid_t> pids;
  Attempt([&] { pids = hangs_.LookAtTimeout(limit); });
  // The look may have missed them.
  if (!first_.HasExited()) pids.push_back(first_.pid());
  for (const auto& [pid, process] : watched_) {
    if (!process.handle().HasExited()) pids.push_back(pid);
  }
  // Suppressing what stood does not make the run a whole one.
  if (!pids.empty() && reporter_.Merged().findings.empty())
    reporter_.Note(CutShortBy(option), /*printed=*/false);
  End(pids);
}

void Monitor::LookBeforeSignal(int signal) {
  Attempt([&] {
    HandleCalls();
    last_look_.LookBefore(signal);
  });
}

void Monitor::NoteCutShort(int signal, bool has_succeeded) {
  bool has_anything_stood = false;
  Attempt([&] { has_anything_stood = last_look_.ReportWhatStood(signal, has_succeeded); });
  if (has_succeeded && !has_anything_stood) return;
  reporter_.Note(CutShortBy(signal == 0 ? "" : NameOfSignal(signal)), /*printed=*/false);
}

void Monitor::NoteFailure() {
  has_command_failed_ = true;
  last_look_.ForgetAll();
  last_look_.SayWhoWasKilled();
  if (!reporter_.Merged().findings.empty()) return;
  for (const std::string& name : hangs_.spared_idlers())
    reporter_.Note({BlindSpotKind::kCutShort, name}, /*printed=*/false);
}

// Under a preload, a process that exits of its own accord says so first.
void Monitor::NoteIfFirstVanished() {
  if (!options_.is_preload || is_first_accounted_for_ || !first_.HasExited()) return;
  HandleCalls();
  RetireExited();
  if (std::exchange(is_first_accounted_for_, true) || ender_.HasEnded(first_.pid())) return;
  AwaitStragglers();
  NoteCutShort(0, /*has_succeeded=*/false);
  reporter_.Flush();
}

void Monitor::AwaitStragglers() {
  const Instant limit = clock_.Now() + kStragglerPatience;
  Attempt([&] {
    for (;;) {
      HandleCalls();
      RetireExited();
      if (watched_.empty() || clock_.Now() >= limit) return;
      clock_.Sleep(std::chrono::milliseconds(2));
    }
  });
}

void Monitor::AnswerLookRequests() {
  std::erase_if(look_requests_, [&](const LookRequest& request) {
    if (!hangs_.HasJudged(request.since)) return false;
    request.call.Reply(0);
    return true;
  });
  if (!look_requests_.empty()) hangs_.schedule().Nudge();
}

void Monitor::Wait(int wake_fd) {
  std::vector<pollfd> descriptors{{wake_fd, POLLIN, 0}};
  for (const int fd : listener_.Descriptors()) descriptors.push_back({fd, POLLIN, 0});
  for (const auto& [pid, process] : watched_) {
    descriptors.push_back({process.handle().descriptor(), POLLIN, 0});
  }
  const Duration left = std::min({next_glance_, hangs_.schedule().next(), deadline_,
                                  publishing_ ? publishing_->next_turn() : deadline_}) -
                        clock_.Now();
  const auto timeout =
      histories_.has_busy_log()
          ? 0
          : std::max<int64_t>(std::chrono::ceil<std::chrono::milliseconds>(left).count(), 0);
  if (poll(descriptors.data(), descriptors.size(), static_cast<int>(timeout)) < 0 && errno != EINTR)
    clock_.Sleep(std::chrono::milliseconds(std::min<int64_t>(timeout, 5)));
}

std::vector<Call> Monitor::TakeCalls() {
  std::vector<Call> calls = listener_.TakeCalls();
  for (const BlindSpot& gap : listener_.TakeGaps()) reporter_.Note(gap);
  return calls;
}

void Monitor::HandleCalls() {
  for (Call& call : TakeCalls()) {
    switch (call.request) {
      case protocol::Request::kChunk:
        AddFile(call.pid, *std::move(call.file));
        break;
      case protocol::Request::kNoLedger:
        break;  // The listener has made it a gap.
      case protocol::Request::kAboutToDie:
        if (const auto caller = watched_.find(call.pid); caller != watched_.end()) {
          histories_.Propose(caller->second);
          reporter_.Flush();
          call.Reply(0);
        }
        break;
      case protocol::Request::kFirstExits:
        is_first_accounted_for_ = true;
        Finish();
        call.Reply(FailureStatus());
        break;
      case protocol::Request::kAwaitLook:
        look_requests_.push_back({std::move(call), clock_.Now()});
        break;
    }
  }
}

void Monitor::AddFile(pid_t pid, ChunkFile file) {
  if (pid == first_.pid()) has_first_ledger_ = true;
  const auto known = watched_.find(pid);
  if (known != watched_.end() && known->second.ledger().header().nonce == file.header().nonce) {
    return known->second.AddFile(std::move(file));
  }
  if (known == watched_.end()) {
    ++seen_.processes;
  } else {
    Retire(pid);  // It has called exec.
  }
  const Address base{file.header().base};
  auto memory = std::make_shared<ChunkMemory>();
  memory->Add(std::move(file));
  absl::StatusOr<Ledger> ledger = Ledger::Open(memory, base);
  if (ledger.ok()) {
    WatchedProcess& process =
        watched_.try_emplace(pid, pid, std::move(memory), *std::move(ledger)).first->second;
    if (!options_.hierarchy_files.empty()) process.orders().KeepNestedPairs();
  } else {
    reporter_.Note({.kind = BlindSpotKind::kUnreadableLedger,
                    .pid = pid,
                    .detail = std::string(ledger.status().message())});
  }
}

void Monitor::ReportLastWaits(const WatchedProcess& process) {
  const pid_t pid = process.handle().pid();
  if (ender_.HasEnded(pid)) return;
  Attempt([&] {
    std::shared_ptr<Target> last_waits = ReadLastWaits(tree_, process);
    if (last_waits == nullptr) return;
    if (!last_look_.HasSeenHangIn(pid)) hangs_.ReportFinalCycles(last_waits);
    last_look_.Remember(process.handle(), std::move(last_waits));
  });
}

void Monitor::Retire(pid_t pid) {
  WatchedProcess& process = watched_.at(pid);
  hangs_.CloseSuspicions(pid);
  ReportLastWaits(process);
  hangs_.Forget(pid);
  histories_.Keep(process);
  if (publishing_) publishing_->Retire(process);
  if (process.ledger().HasForked()) forks_due_by_ = clock_.Now() + kForkPatience;
  if (options_.is_trial) options_.stage->NameTestOf(pid, test_names_.Of(pid));
  test_names_.Remember(LaunchOf(process));
  AddProgram(seen_, process.Name());
  watched_.erase(pid);
  listener_.Collect();  // Retiring thousands in a row takes long.
}

void Monitor::RetireExited() {
  std::vector<pid_t> exited = WatchedPids();
  std::erase_if(exited, [&](pid_t pid) { return !watched_.at(pid).handle().HasExited(); });
  if (exited.empty()) return;
  HandleCalls();  // Their last chunks.
  for (const pid_t pid : exited) {
    const auto process = watched_.find(pid);
    if (process != watched_.end() && process->second.handle().HasExited()) Retire(pid);
  }
}

void Monitor::End(const std::vector<pid_t>& pids) {
  if (pids.empty()) return;
  std::vector<ProcessHandle> processes;
  for (const pid_t pid : std::set(pids.begin(), pids.end())) {
    processes.emplace_back(pid);
    if (const auto process = watched_.find(pid); process != watched_.end())
      Attempt([&] { histories_.Propose(process->second); });
    if (pid == first_.pid()) reporter_.SetUnfinished(false);
  }
  TellWhatWasWatched();
  reporter_.Flush();       // Whoever waits for one of them may read the report at once.
  reporter_.AwaitHooks();  // One may want a core, or a last look.
  ender_.End(std::move(processes));
}

void Monitor::Finish() {
  for (Call& call : TakeCalls()) {
    if (call.file) AddFile(call.pid, *std::move(call.file));
  }
  hangs_.CloseSuspicions();
  for (const auto& [pid, process] : watched_) {
    if (pid == first_.pid() || process.handle().HasExited()) ReportLastWaits(process);
  }
  last_look_.ForgetAll();
  for (auto& entry : watched_) Attempt([&] { histories_.Propose(entry.second); });
  listener_.NoteUnrecordedStarts(reporter_, options_.is_preload);
  if (publishing_) publishing_->Finish();
  if (const auto problem = database_.TakeProblem()) reporter_.Note(*problem);
  safeguard_.NoteFailure();
  JudgeReplay();
  TellWhatWasWatched();
  // The monitor of a preload goes on watching whoever outlives the first process.
  reporter_.SetUnfinished(options_.is_preload && std::ranges::any_of(watched_, [&](const auto& it) {
                            return it.first != first_.pid() && !it.second.handle().HasExited();
                          }));
  reporter_.Finish();
}

void Monitor::TellWhatWasWatched() {
  for (const auto& [pid, process] : watched_) AddProgram(seen_, process.Name());
  seen_.duration_ms = static_cast<uint64_t>((clock_.Now() - start_) / std::chrono::milliseconds(1));
  reporter_.SetWatched(seen_);
}

void Monitor::JudgeReplay() {
  if (!options_.recipe || has_missed_point_) return;
  const bool has_struck =
      std::ranges::count(reporter_.Merged().findings, Severity::kError, &Finding::severity) > 0;
  has_missed_point_ =
      !has_struck && !has_command_failed_ && ReportMissedPoints(*options_.stage, reporter_);
}

uint8_t Monitor::FailureStatus() {
  const uint8_t status = FailureStatusOf(reporter_.Merged(), options_);
  return status == 0 && has_missed_point_ == true ? protocol::kFailureStatus : status;
}

std::vector<pid_t> Monitor::WatchedPids() const {
  std::vector<pid_t> pids;
  pids.reserve(watched_.size());
  for (const auto& [pid, process] : watched_) pids.push_back(pid);
  return pids;
}

bool Monitor::IsIdle() const {
  return watched_.empty() && !ender_.IsBusy() && is_first_accounted_for_ && first_.HasExited() &&
         clock_.Now() >= forks_due_by_;
}

void Monitor::NoteIfFirstLacksShim(const std::string& file) {
  HandleCalls();
  RetireExited();
  if (has_first_ledger_ || tree_.IsKnownToLackShim(first_.pid())) return;
  reporter_.Note(ExplainMissingShim(file, std::string(BaseName(file))));
}

}  // namespace waitgraph
