#include "tests/support/harness.h"

#include <absl/strings/str_replace.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "libwaitgraph/process/live_machine.h"
#include "libwaitgraph/report/json.h"
#include "libwaitgraph/util/file.h"

namespace waitgraph::test {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Quoted(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += "'" + word + "' ";
  return line;
}

Words Unprivileged() {
  return geteuid() == 0 ? Words{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
                        : Words();
}

Words Scenario(const std::string& name, const std::string& build) {
  return {BUILD_DIR "/tests/scenarios/programs/scenarios-" + build, name};
}

Words Preloaded(const std::string& options) {
  return {"env", std::string("LD_PRELOAD=") + kShim, "WAITGRAPH_OPTIONS=" + options};
}

Outcome WithReport(const Result& result) {
  Outcome outcome{result};
  absl::StatusOr<Report> report = ParseJsonReport(Contents("report.json"));
  EXPECT_TRUE(report.ok()) << report.status() << "\n" << result.err;
  std::filesystem::remove(Scratch() + "/report.json");
  if (report.ok()) outcome.report = *std::move(report);
  for (const Finding& finding : outcome.report.findings)
    outcome.kinds.emplace_back(KindNameOf(finding));
  return outcome;
}

Outcome Watch(const Words& command, const Words& options) {
  const Words grace = std::ranges::count(options, "--grace") > 0 ? Words{} : Words{"--grace", "0"};
  return WithReport(
      Execute(Words{kCli, "run", "-o", "report.json"} + grace + options + Words{"--"} + command));
}

Outcome WatchPreloaded(const Words& command, const std::string& options) {
  return WithReport(Execute(Preloaded("output=report.json:grace=0:" + options) + command));
}

Outcome Attach(const Words& arguments) {
  return WithReport(Execute(Words{kCli, "attach", "-o", "report.json"} + arguments));
}

Outcome AttachUntil(const Command& program, const std::string& text) {
  Outcome outcome;
  EXPECT_TRUE(Eventually([&] {
    outcome = Attach({program.id()});
    return (outcome.out + outcome.err).find(text) != std::string::npos;
  })) << text;
  return outcome;
}

Outcome ShowCoreOf(const Command& program) {
  const Result written = Execute({"gcore", program.id()});
  EXPECT_EQ(written.status, 0) << written.err;
  return WithReport(Execute({kCli, "show", "-o", "report.json", "core." + program.id()}));
}

std::string LineOf(const std::string& marker) {
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(SOURCE_DIR "/tests/scenarios/programs")) {
    const std::string source = Contents(file.path());
    const size_t at = source.find(" @" + marker + "\n");
    if (at == std::string::npos) continue;
    const auto line = std::count(source.data(), source.data() + at, '\n') + 1;
    return file.path().filename().string() + ":" + std::to_string(line);
  }
  ADD_FAILURE() << "no line is marked @" << marker;
  return marker;
}

bool AwaitThreadsIn(pid_t pid, long system_call, size_t count) {
  const std::string tasks = "/proc/" + std::to_string(pid) + "/task/";
  return Eventually([&] {
    size_t found = 0;
    for (const int tid : ListNumbers(tasks).value_or(std::vector<int>())) {
      const std::string call = Contents(tasks + std::to_string(tid) + "/syscall");
      found += call.starts_with(std::to_string(system_call) + " ") ? 1 : 0;
    }
    return found >= count;
  });
}

namespace {

// How often each thread has slept. Null if one is awake, or in a call that ends by itself.
std::optional<std::vector<uint64_t>> SleepsOfTree(pid_t pid) {
  const absl::StatusOr<std::unique_ptr<ProcessView>> process = ThisMachine().Look(pid);
  if (!process.ok()) return std::nullopt;
  std::vector<uint64_t> sleeps;
  for (const ThreadFacts& thread : (*process)->threads()) {
    if (thread.state == RunState::kExited) continue;
    const bool is_asleep = thread.state == RunState::kSleeping && thread.call;
    if (!is_asleep || thread.call->number == SYS_clock_nanosleep ||
        thread.call->number == SYS_ppoll)
      return std::nullopt;
    sleeps.push_back(thread.sleeps);
  }
  for (const pid_t child : ThisMachine().ChildrenOf(pid)) {
    const auto more = SleepsOfTree(child);
    if (!more) return std::nullopt;
    sleeps.insert(sleeps.end(), more->begin(), more->end());
  }
  return sleeps;
}

}  // namespace

bool AwaitStandstill(pid_t pid) {
  std::optional<std::vector<uint64_t>> before;
  return Eventually([&] {
    const auto now = SleepsOfTree(pid);
    return std::exchange(before, now) == now && now;
  });
}

void ExpectPageWorks(const std::string& check) {
  const Result result =
      Execute({"/usr/bin/python3", SOURCE_DIR "/tests/browser/check_page.py", check, "page.html"});
  EXPECT_EQ(result.status, 0) << result.err;
}

std::string FreePort() {
  // While it is bound, the kernel gives its port to no other test. A server can still listen there.
  static std::vector<UniqueFd> reserved;
  const UniqueFd& probe = reserved.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  EXPECT_EQ(bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  const int yes = 1;
  EXPECT_EQ(setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)), 0);
  getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return std::to_string(ntohs(address.sin_port));
}

void ExpectReport(const Outcome& outcome, const Expectation& expected) {
  const std::string text = outcome.out + outcome.err;
  EXPECT_EQ(outcome.kinds, expected.kind.empty() ? Words() : Words{expected.kind}) << text;
  for (const std::string& mention : expected.mentions) {
    if (mention.starts_with('!')) {
      EXPECT_THAT(text, Not(HasSubstr(mention.substr(1))));
    } else {
      EXPECT_THAT(text, HasSubstr(mention.starts_with('@') ? LineOf(mention.substr(1)) : mention));
    }
  }
}

std::vector<Expectation> AtBothLevels(const std::vector<Expectation>& expectations,
                                      const std::string& topic) {
  std::vector<Expectation> both;
  for (const char* level : {"O2", "O0"}) {
    for (const Expectation& each : expectations) both.emplace_back(each).build = topic + level;
  }
  return both;
}

std::vector<Expectation> HangsThatGlibcShows() {
  return {
      {"inversion",
       "deadlock",
       {"mutex ledger_mu", "mutex audit_mu", "@deposit_waits", "@reconcile_waits", "Also blocked"}},
      {"recursive_mutex", "deadlock", {"special_mu"}},
      {"errorcheck_mutex", "deadlock", {"special_mu"}},
      {"adaptive_mutex", "deadlock", {"special_mu"}},
      {"robust_mutex", "deadlock", {"special_mu"}},
      {"priority_mutex", "deadlock", {"special_mu"}},
      {"c11_mutex_and_join", "deadlock", {"c11_mu", "@thrd_join"}},
      {"condvar_relock", "deadlock", {"ledger_mu", "@condvar_relock"}},
      {"rwlock_writer", "deadlock", {"index_mu\n", "!suspected"}},
      {"rwlock_reader_behind_writer", "deadlock", {"waits to read", "!suspected"}},
      {"rwlock_upgrade", "deadlock", {"index_mu", "held for reading by"}},
      {"once_initialiser", "deadlock", {"setup_once", "!suspected"}},
      {"mutual_join", "deadlock"},
      {"owner_exited", "abandoned-lock", {"@read_config"}},
      {"look_alike_futex", "stall", {"waits for futex"}},
      {"lost_wakeup", "stall", {"wakeup\n"}},
      {"waits_with_no_owner", "stall", {"semaphore", "start_barrier, in", "waits for future"}},
  };
}

std::string NameOfCase(const testing::TestParamInfo<Expectation>& info) {
  return absl::StrReplaceAll(info.param.scenario + "_" + info.param.build, {{"-", "_"}});
}

void ExpectRefusal(const Result& result, const std::string& problem, const std::string& remedy) {
  EXPECT_EQ(result.status, 125) << result.err;
  EXPECT_THAT(result.err, HasSubstr(problem));
  EXPECT_THAT(result.err, HasSubstr(remedy));
  EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
  EXPECT_THAT(result.out, IsEmpty());
}

}  // namespace waitgraph::test
