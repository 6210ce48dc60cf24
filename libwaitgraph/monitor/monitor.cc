#include "libwaitgraph/monitor/monitor.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <csignal>

#include "libwaitgraph/monitor/missing_shim.h"
#include "libwaitgraph/process/procfs.h"
#include "libwaitgraph/report/describe.h"
#include "libwaitgraph/util/text.h"

namespace waitgraph {
namespace {

using std::chrono::milliseconds;

constexpr auto kGlanceGap = milliseconds(80);
constexpr auto kForkPatience = milliseconds(250);
// A handler for SIGABRT may itself hang on the deadlock.
constexpr auto kAbortPatience = milliseconds(5000);

std::string HistoryKey(const WatchedProcess& process) {
  return fmt::format("history {}", process.handle().pid());
}

}  // namespace

Monitor::Monitor(Options options, OutputFiles outputs, Listener listener, pid_t first_pid)
    : options_(std::move(options)),
      reporter_(options_, std::move(outputs), [this](pid_t pid) { return test_names_.Of(pid); }),
      listener_(std::move(listener)),
      database_(options_),
      hangs_(options_, reporter_, watched_, database_, first_pid),
      first_(first_pid) {
  if (options_.publish) publishing_.emplace(*options_.publish, reporter_, watched_, database_);
  if (options_.timeout) {
    deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(*options_.timeout);
  }
}

void Monitor::Fact(int wake_fd) {
  Wait(wake_fd);
  HandleCalls();
  RetireExited();
  const bool is_glance_due = Clock::now() >= next_glance_;
  if (is_glance_due) {
    for (auto& [pid, process] : watched_) {
      if (process.MayHaveBecomeStuck()) hangs_.Alert();
      if (process.TakeClaimNews()) hangs_.Nudge();
    }
    next_glance_ = Clock::now() + kGlanceGap;
  }
  if (is_glance_due || has_busy_log_) DrainLogs();
  if (Clock::now() >= deadline_) {
    deadline_ = Clock::time_point::max();
    End(hangs_.LookAtTimeout(), true);
  } else if (Clock::now() >= hangs_.next_look()) {
    End(hangs_.Look(), false);
  }
  if (publishing_ && Clock::now() >= publishing_->next_turn()) publishing_->TakeTurn();
  if (const auto problem = database_.TakeProblem()) reporter_.Note(*problem);
  KillSurvivors();
  reporter_.FlushFindings();
}

// A process may use whatever the others leave of the budget, and always its equal share.
void Monitor::DrainLogs() {
  size_t used = 0;
  for (const auto& [pid, process] : watched_) used += process.OrderBytes();
  const size_t unused = options_.order_memory - std::min(used, options_.order_memory);
  has_busy_log_ = false;
  for (auto& [pid, process] : watched_) {
    has_busy_log_ |= process.DrainLog(
        std::max(process.OrderBytes() + unused, options_.order_memory / watched_.size()));
  }
}

void Monitor::Wait(int wake_fd) {
  std::vector<pollfd> descriptors{{wake_fd, POLLIN, 0}};
  for (const int fd : listener_.Descriptors()) descriptors.push_back({fd, POLLIN, 0});
  for (const auto& [pid, process] : watched_) {
    descriptors.push_back({process.handle().descriptor(), POLLIN, 0});
  }
  const Clock::duration left = std::min({next_glance_, hangs_.next_look(), deadline_,
                                         publishing_ ? publishing_->next_turn() : deadline_}) -
                               Clock::now();
  const auto timeout =
      has_busy_log_ ? 0 : std::max<int64_t>(std::chrono::ceil<milliseconds>(left).count(), 0);
  poll(descriptors.data(), descriptors.size(), static_cast<int>(timeout));
}

void Monitor::HandleCalls() {
  for (const Call& call : listener_.TakeCalls()) {
    if (call.request == protocol::Request::kChunk) {
      AddChunk(call.pid, call.chunk);
    } else if (call.request == protocol::Request::kFirstExits) {
      Finish();
      call.Reply(reporter_.HasFailed());
    } else if (const auto caller = watched_.find(call.pid); caller != watched_.end()) {
      ProposeHistory(caller->second);
      reporter_.Flush();
      call.Reply(false);
    }
  }
}

void Monitor::AddChunk(pid_t pid, const UniqueFd& fd) {
  std::optional<Chunk> chunk = MapChunk(fd.get());
  if (!chunk) return;
  if (pid == first_.pid()) has_first_ledger_ = true;
  const auto known = watched_.find(pid);
  if (known != watched_.end() && known->second.ledger().header().nonce == chunk->header.nonce) {
    return known->second.AddChunk(*std::move(chunk));
  }
  if (known != watched_.end()) Retire(pid);  // It has called exec.
  const Address base{chunk->header.base};
  auto memory = std::make_shared<ChunkMemory>();
  memory->Add(*std::move(chunk));
  absl::StatusOr<Ledger> ledger = Ledger::Open(memory, base);
  if (ledger.ok()) {
    watched_.try_emplace(pid, pid, std::move(memory), *std::move(ledger));
  } else {
    reporter_.Note(
        fmt::format("process {} is not recorded: {}", pid, std::string(ledger.status().message())));
  }
}

void Monitor::ProposeHistory(WatchedProcess& process) {
  if (std::optional<Report> history = process.History(options_)) {
    reporter_.Propose(HistoryKey(process), *std::move(history));
  }
}

void Monitor::Retire(pid_t pid) {
  WatchedProcess& process = watched_.at(pid);
  hangs_.CloseSuspicions(pid);
  ProposeHistory(process);
  reporter_.Keep(HistoryKey(process));
  if (publishing_) publishing_->Retire(process);
  if (process.ledger().HasForked()) forks_due_by_ = Clock::now() + kForkPatience;
  test_names_.Remember(process);
  watched_.erase(pid);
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

void Monitor::End(const std::vector<pid_t>& pids, bool is_timeout) {
  if (pids.empty() || (options_.on_deadlock == OnDeadlock::kWait && !is_timeout)) return;
  const bool aborts = options_.on_deadlock == OnDeadlock::kAbort;
  std::vector<ProcessHandle> doomed;
  std::vector<std::string> names;
  for (const pid_t pid : std::set(pids.begin(), pids.end())) {
    doomed.emplace_back(pid);
    names.push_back(std::to_string(pid));
    if (const auto process = watched_.find(pid); process != watched_.end())
      ProposeHistory(process->second);
  }
  reporter_.Flush();       // Whoever waits for one of them may read the report at once.
  reporter_.AwaitHooks();  // One may want a core, or a last look.
  Reporter::Say(fmt::format("ending {} {} with {}", names.size() == 1 ? "process" : "processes",
                            JoinWords(names), aborts ? "SIGABRT" : "SIGKILL"));
  // The first process goes first, so that it is not woken by the end of another and exits with 0.
  std::partition(doomed.begin(), doomed.end(),
                 [&](const ProcessHandle& each) { return each.pid() == first_.pid(); });
  for (ProcessHandle& process : doomed) {
    process.Signal(aborts ? SIGABRT : SIGKILL);
    ended_.insert(process.pid());
    if (aborts) aborted_.push_back({std::move(process), Clock::now() + kAbortPatience});
  }
}

void Monitor::KillSurvivors() {
  std::erase_if(aborted_, [](const Aborted& aborted) {
    if (aborted.process.HasExited()) return true;
    if (Clock::now() >= aborted.kill_at && !IsDumpingCore(aborted.process.pid())) {
      aborted.process.Signal(SIGKILL);
    }
    return false;
  });
}

void Monitor::Finish() {
  for (const Call& call : listener_.TakeCalls()) {
    if (call.request == protocol::Request::kChunk) AddChunk(call.pid, call.chunk);
  }
  hangs_.CloseSuspicions();
  for (auto& [pid, process] : watched_) ProposeHistory(process);
  if (publishing_) publishing_->Finish();
  if (const auto problem = database_.TakeProblem()) reporter_.Note(*problem);
  reporter_.Finish();
}

std::vector<pid_t> Monitor::WatchedPids() const {
  std::vector<pid_t> pids;
  pids.reserve(watched_.size());
  for (const auto& [pid, process] : watched_) pids.push_back(pid);
  return pids;
}

bool Monitor::IsIdle() const {
  return watched_.empty() && aborted_.empty() && first_.HasExited() &&
         Clock::now() >= forks_due_by_;
}

void Monitor::NoteIfFirstLacksShim(const std::string& file) {
  HandleCalls();
  RetireExited();
  if (has_first_ledger_ || hangs_.IsKnownToLackShim(first_.pid())) return;
  reporter_.Note(ExplainMissingShim(file, std::string(BaseName(file))));
}

}  // namespace waitgraph
