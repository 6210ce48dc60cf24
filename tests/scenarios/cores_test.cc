// Core files, from gcore and from the kernel.
#include <elf.h>

#include <csignal>
#include <filesystem>

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

// Leaves the core of a hung program as "core".
void Gcore(const Words& command) {
  const Command program(command);
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  const Result result = Execute({"gcore", program.id()});
  ASSERT_EQ(result.status, 0) << result.err;
  std::filesystem::rename(Scratch() + "/core." + program.id(), Scratch() + "/core");
}

// The same through SIGABRT. Returns false where the kernel sends cores elsewhere.
bool KernelCore(const Words& command) {
  Command program(Words{"sh", "-c", "ulimit -c unlimited; exec \"$@\"", "sh"} + command);
  EXPECT_TRUE(AwaitStandstill(program.pid()));
  kill(program.pid(), SIGABRT);
  program.Finish();
  return Shell("test -f core || mv core.* core").status == 0;
}

Outcome Show(const Words& arguments) {
  return WithReport(Execute(Words{kCli, "show", "-o", "report.json"} + arguments));
}

class Dumped : public testing::TestWithParam<Expectation> {};

TEST_P(Dumped, GetsItsReport) {
  Gcore(Scenario(GetParam().scenario, GetParam().build));
  const Outcome outcome = Show({"core"});
  ExpectReport(outcome, GetParam());
  EXPECT_EQ(outcome.status, 66);
}

INSTANTIATE_TEST_SUITE_P(Glibc, Dumped, testing::ValuesIn(HangsThatGlibcShows()), NameOfCase);

TEST(Core, UsesTheLedgerInIt) {
  const Words program = Preloaded("on-deadlock=wait") + Scenario("rwlock_upgrade", "O0");
  const Expectation expected{.kind = "deadlock",
                             .mentions = {"held for reading by \"main\"", "rwlock_upgrade"}};
  Gcore(program);
  ExpectReport(Show({"core"}), expected);
  Shell("rm core");
  if (!KernelCore(program)) GTEST_SKIP() << "the kernel writes no core into the working directory";
  ExpectReport(Show({"core"}), expected);
}

TEST(Core, TruncatedGivesWhatCanBeRead) {
  if (!KernelCore(Scenario("inversion")))
    GTEST_SKIP() << "the kernel writes no core into the working directory";
  ExpectReport(Show({"core"}), {.kind = "deadlock", .mentions = {"@deposit_waits", "!truncated"}});
  Shell("truncate -s 1M core");
  EXPECT_THAT(Show({"core"}).out,
              testing::AllOf(HasSubstr("is truncated to 1048576"), HasSubstr("waits for")));
  Shell("truncate -s 300 core");
  ExpectRefusal(Execute({kCli, "show", "core"}), "truncated", "dump it again");
}

TEST(Core, FromAnotherMachineNeedsTheRightBuild) {
  Shell("cp '" + Scenario("").front() + "' program");
  Gcore({"./program", "inversion"});
  Shell("mkdir -p root$PWD && mv program root$PWD/ && cp '" + Scenario("", "O0").front() +
        "' program");
  const Expectation symbolised{.kind = "deadlock",
                               .mentions = {"@deposit_waits", "ledger_mu", "!note:"}};
  ExpectReport(Show({"core"}),
               {.kind = "deadlock", .mentions = {"build-id differs", "--exe", "!locks.cc"}});
  ExpectReport(Show({"core", "--exe", "root" + Scratch() + "/program"}), symbolised);
  ExpectReport(Show({"core", "--sysroot", "root"}), symbolised);
  EXPECT_THAT(Show({"core", "--sysroot", "root", "--exe", "program"}).out,
              HasSubstr("was not used"));
}

TEST(Core, RefusesOtherElfFiles) {
  ExpectRefusal(Execute({kCli, "show", kCli}), "not a core file", "gcore");
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_CORE,
      .e_machine = EM_RISCV,
      .e_version = EV_CURRENT};
  Save("riscv", {reinterpret_cast<const char*>(&header), sizeof(header)});
  ExpectRefusal(Execute({kCli, "show", "riscv"}), "another architecture", "gdb-multiarch");
  Save("stub", ELFMAG);
  ExpectRefusal(Execute({kCli, "show", "stub"}), "too short", "copy it again");
}

}  // namespace
}  // namespace waitgraph::test
