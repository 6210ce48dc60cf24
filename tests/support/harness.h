// Running scenario programs under the real CLI, and judging the report.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "libwaitgraph/model/report.h"
#include "tests/support/command.h"

namespace waitgraph::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline constexpr char kCli[] = BUILD_DIR "/bin/waitgraph";
inline constexpr char kShim[] = BUILD_DIR "/lib/waitgraph/libwaitgraph_interpose.so";

Words operator+(Words first, const Words& second);

// For a shell.
std::string Quoted(const Words& words);

// The start of a command that runs the rest as nobody, if the tests run as root.
Words Unprivileged();

// The command for a scenario, from the program `build`: O0, O2, Og, Os, static, or a framework.
Words Scenario(const std::string& name, const std::string& build = "O2");

// The start of a command that runs the rest under a bare preload.
Words Preloaded(const std::string& options = "");

struct Outcome : Result {
  Report report;
  Words kinds;  // Of its findings.
};

// Adds the report that was saved as report.json.
Outcome WithReport(const Result& result);

// These give no grace unless the options do, since it would only delay the end of a real hang.
Outcome Watch(const Words& command, const Words& options = {});
Outcome WatchPreloaded(const Words& command, const std::string& options = "");
Outcome Attach(const Words& arguments);

// Attaches again and again until the report has the text.
Outcome AttachUntil(const Command& program, const std::string& text);

// Of a core that gcore writes now.
Outcome ShowCoreOf(const Command& program);

// "file.cc:12" for the line of a scenario program that ends in the comment `@marker`.
std::string LineOf(const std::string& marker);

// Waits until `count` threads of the process sleep in the system call.
bool AwaitThreadsIn(pid_t pid, long system_call, size_t count);

// Waits until every thread of the process and its descendants has gone to sleep for good.
bool AwaitStandstill(pid_t pid);

// Runs that check of tests/browser/check_page.py on page.html.
void ExpectPageWorks(const std::string& check);

// A TCP port on the loopback address for a server that sets SO_REUSEADDR.
std::string FreePort();

struct Expectation {
  std::string scenario;
  std::string kind;  // Of the one finding. Empty for a correct program.
  Words
      mentions;  // In the text report. "@marker" stands for its line, and "!text" for its absence.
  std::string build = "O2";
};

void ExpectReport(const Outcome& outcome, const Expectation& expected);

// The same scenarios, unoptimised and optimised. `topic` is the start of their program's name.
std::vector<Expectation> AtBothLevels(const std::vector<Expectation>& expectations,
                                      const std::string& topic = "");

// The hangs that can be told without a ledger, from a live process and from a core alike.
std::vector<Expectation> HangsThatGlibcShows();

std::string NameOfCase(const testing::TestParamInfo<Expectation>& info);

// Runs the scenario under `waitgraph run`. Each topic instantiates it with its own table.
class Watched : public testing::TestWithParam<Expectation> {};

// Attaches to the scenario, which has no shim and may have threads that never rest, until there is
// a finding. A correct one must get as far as its first mention.
class Inspected : public testing::TestWithParam<Expectation> {};

// Checks for status 125 and one line that holds both texts.
void ExpectRefusal(const Result& result, const std::string& problem, const std::string& remedy);

}  // namespace waitgraph::test
