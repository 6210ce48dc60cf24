// Each kind of bad input gets one sentence that says what to try, and the contract's status.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "interpose/abi/ledger.h"
#include "libwaitgraph/report/blind_spots.h"
#include "libwaitgraph/util/file.h"
#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

const Words kAsNobody = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};

// The build folder may be out of another user's reach.
std::string InstalledCli() {
  EXPECT_EQ(Execute({"cmake", "--install", BUILD_DIR, "--prefix", Scratch()}).status, 0);
  return Scratch() + "/bin/waitgraph";
}

TEST(BadInput, UnknownOptionsAndValues) {
  ExpectRefusal(Execute({kCli}), "choose a command", "--help");
  ExpectRefusal(Execute({kCli, "frobnicate"}), "frobnicate", "--help");
  ExpectRefusal(Execute({kCli, "run"}), "give a command", "run --help");
  ExpectRefusal(Execute({kCli, "run", "--timeot", "3", "--", "echo", "ran"}), "--timeot",
                "run --help");
  ExpectRefusal(Execute({kCli, "run", "--timeout", "-1", "--", "echo"}), "\"-1\"",
                "positive number");
  ExpectRefusal(Execute({kCli, "run", "--fail-on", "all", "--", "echo"}), "\"all\"",
                "warning|error|never");
  ExpectRefusal(Execute({kCli, "run", "--suppressions", "absent", "--", "echo"}),
                "waitgraph: --suppressions: absent cannot be read", "KIND:PATTERN");
  ExpectRefusal(Execute({kCli, "attach", "abc"}), "abc", "attach --help");
  ExpectRefusal(Execute({kCli, "show", "--format", "xml", "x"}), "\"xml\"", "text, json, dot");
}

TEST(BadInput, UnknownPreloadOptionStopsTheProgramBeforeItStarts) {
  ExpectRefusal(Execute(Preloaded("timeot=3") + Words{"echo", "ran"}), "\"timeot\"", "timeout");
  ExpectRefusal(Execute(Preloaded("timeout=soon") + Words{"echo", "ran"}), "WAITGRAPH_OPTIONS",
                "number");
}

TEST(BadInput, UnwritableOutputIsFoundBeforeTheProgramStarts) {
  ExpectRefusal(Execute({kCli, "run", "-o", "missing/r.json", "--", "echo", "ran"}),
                "missing/r.json", "folder that exists");
  ExpectRefusal(Execute(Preloaded("output=missing/r.json") + Words{"echo", "ran"}),
                "missing/r.json", "folder that exists");
  ExpectRefusal(Execute({kCli, "run", "-o", "r.xml", "--", "echo", "ran"}), "r.xml", ".json");
}

TEST(BadInput, CommandThatCannotRunLeavesAnOldReportAlone) {
  Save("r.json", "old");
  const Result missing = Execute({kCli, "run", "-o", "r.json", "--", "./no-such-program"});
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, HasSubstr("check its spelling"));
  EXPECT_EQ(Execute({kCli, "run", "--", "./r.json"}).status, 126);
  EXPECT_EQ(Contents("r.json"), "old");
}

TEST(BadInput, NoSuchProcess) {
  ExpectRefusal(Execute({kCli, "attach", "2147483647"}), "no process 2147483647", "ps");
}

TEST(BadInput, Zombie) {
  Command zombie({"true"});
  zombie.Finish();
  ExpectRefusal(Execute({kCli, "attach", zombie.id()}), "zombie", "its parent");
}

TEST(BadInput, NoPermission) {
  const Command secretive(
      {"/usr/bin/python3", "-c",
       "import ctypes; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); input()"});
  ASSERT_TRUE(secretive.Prints("ready"));
  const Words cli = geteuid() == 0 ? kAsNobody + Words{InstalledCli()} : Words{kCli};
  const Result result = Execute(cli + Words{"attach", secretive.id()});
  ExpectRefusal(result, "no permission", "sudo");
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("ptrace_scope"), HasSubstr("SYS_PTRACE")));
}

TEST(BadInput, TruncatedForeignOrNewerReport) {
  const std::string whole = Contents(SOURCE_DIR "/tests/samples/report-v1.json");
  Save("cut.json", whole.substr(0, whole.size() / 2));
  Save("foreign.json", R"({"name": "left-pad"})");
  Save("empty.json", "");
  Save("newer.json", R"({"format_version": 99})");
  ExpectRefusal(Execute({kCli, "show", "cut.json"}), "truncated", "copy it again");
  ExpectRefusal(Execute({kCli, "show", "foreign.json"}), "neither a waitgraph report",
                "-o FILE.json");
  ExpectRefusal(Execute({kCli, "show", "empty.json"}), "neither a waitgraph report",
                "-o FILE.json");
  ExpectRefusal(Execute({kCli, "show", "newer.json"}), "format version 99", "newer release");
  ExpectRefusal(Execute({kCli, "show", "absent.json"}), "No such file", "a core file");
}

TEST(BadInput, LedgerOfAnotherVersion) {
  const Command program(Preloaded() + Scenario("healthy_with_a_queue"));
  ASSERT_TRUE(program.Prints("ready"));
  const std::string maps = Contents("/proc/" + program.id() + "/maps");
  const std::vector<std::string_view> lines = Lines(maps);
  const auto first = std::ranges::find_if(lines, [](std::string_view line) {
    return Contains(line, ledger::kChunkName) && Contains(line, " 00000000 ");
  });
  ASSERT_NE(first, lines.end());
  const std::string_view chunk = *first;
  const off_t base = ParseNumber<off_t>(chunk.substr(0, chunk.find('-')), 16).value_or(0);
  const UniqueFd memory(open(("/proc/" + program.id() + "/mem").c_str(), O_RDWR));
  const uint32_t version = 99;
  ASSERT_EQ(pwrite(memory.get(), &version, sizeof(version),
                   base + off_t{offsetof(ledger::ChunkHeader, version)}),
            4);
  ExpectRefusal(Execute({kCli, "attach", program.id()}), "version 99", "came with its shim");
}

TEST(BadInput, StaticProgramRunsButIsNotCalledClean) {
  const Outcome outcome = Watch(Scenario("exit_with_3", "static"), {"-o", "r.txt"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("is statically linked"));
  EXPECT_THAT(outcome.err, HasSubstr("link it dynamically"));
  EXPECT_THAT(Contents("r.txt"), HasSubstr("no findings in what could be seen"));
}

TEST(BadInput, DescendantsThatAreNotRecordedGetANote) {
  const Command cleared({kCli, "run", "--", "env", "-i", "cat"});
  const Command elsewhere({kCli, "run", "--", "sh", "-c", "env -u WAITGRAPH_MONITOR cat; true"});
  EXPECT_TRUE(cleared.Prints("cat sent no ledger"));
  EXPECT_TRUE(elsewhere.Prints("cat has not reached this monitor"));
}

TEST(BadInput, SetuidProgram) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make a program that belongs to another user";
  const std::string program = Scratch() + "/setuid-true";
  std::filesystem::copy_file("/bin/true", program);
  ASSERT_EQ(chown(program.c_str(), 65534, 65534), 0);
  ASSERT_EQ(chmod(program.c_str(), 04755), 0);
  const Outcome outcome = Watch({program});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("is setuid"));
  EXPECT_THAT(DescribeBlindSpots(outcome.report.snapshot), ElementsAre(HasSubstr("run a copy")));
}

}  // namespace
}  // namespace waitgraph::test
