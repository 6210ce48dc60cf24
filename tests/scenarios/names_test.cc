// What locks are called, and where the debug information for that comes from.
#include <elf.h>

#include <random>

#include "libwaitgraph/report/describe.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

std::string Shapes(const std::string& level) {
  return BUILD_DIR "/tests/scenarios/programs/names/shapes-" + level;
}

Outcome ShowFiles(const Words& arguments) {
  return WithReport(Execute(Words{kCli, "show", "-o", "report.json"} + arguments));
}

void ExpectEveryShapeNamed(const Outcome& outcome) {
  const Snapshot& snapshot = outcome.report.snapshot;
  Words names;
  for (const ResourceId id : snapshot.resources.ids())
    names.push_back(DescribeResource(snapshot, id));
  for (const char* name :
       {"mutex stations\\[3]", "mutex gates\\[1]\\[2]",
        "mutex shop::Stock::stock_mu of shelves\\[1]",
        "mutex shop::Stock::stock_mu of spare in everywhere.*", "mutex lanes\\[2] in everywhere.*",
        "condition variable idle in everywhere.*",
        "mutex shop::Shard::rows_mu of the Shard at 0x.*",
        "mutex shop::Stock::stock_mu of the Shard at 0x.*",
        "mutex shop::Shard::buckets\\[2] of the Shard at 0x.*",
        "mutex shop::Shard::wrapped of the Shard at 0x.*",
        "mutex shop::Shard::boxed of the Shard at 0x.*",
        "mutex Journal::append_mu of the Journal at 0x.*"}) {
    EXPECT_THAT(names, testing::Contains(testing::MatchesRegex(name)));
  }
  EXPECT_THAT(Contents(Scratch() + "/report.json"), Not(HasSubstr("hunter2")));
}

// Leaves "program", stripped, and its debug information as symbols/any/name.
std::string SplitDebugInfo() {
  const Result result =
      Shell("mkdir -p symbols/any && objcopy --only-keep-debug " + Shapes("O2") +
            " symbols/any/name && objcopy --strip-all " + Shapes("O2") +
            " program && readelf -n program | sed -n 's/.*Build ID: //p' | tr -d '\\n'");
  EXPECT_EQ(result.out.size(), 40) << result.err;
  return result.out;
}

class SourceNames : public testing::TestWithParam<std::string> {};

TEST_P(SourceNames, AreFoundUnderRun) {
  ExpectEveryShapeNamed(Watch({Shapes(GetParam()), "everywhere"}));
}

TEST_P(SourceNames, AreFoundByAttachAndInACore) {
  const Command program({Shapes(GetParam()), "everywhere"});
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ExpectEveryShapeNamed(Attach({program.id()}));
  ASSERT_EQ(Execute({"gcore", program.id()}).status, 0);
  ExpectEveryShapeNamed(ShowFiles({"core." + program.id()}));
}

TEST_P(SourceNames, ComeFromTheSitesInAWarning) {
  const Outcome outcome = Watch({Shapes(GetParam()), "members_in_both_orders"});
  ExpectReport(outcome, {.kind = "lock-order",
                         .mentions = {"Shard::rows_mu of the Shard at",
                                      "Shard::wrapped of the Shard at", "!native_", "!note:"}});
  const std::vector<Resource>& locks = outcome.report.snapshot.resources.rows;
  ASSERT_EQ(locks.size(), 2);
  EXPECT_EQ(locks[0].source_name.value().address, locks[1].source_name.value().address);
  EXPECT_EQ(locks[0].name, "") << "it could change a fingerprint";
}

TEST_P(SourceNames, AreNeverThoseOfParameters) {
  ExpectReport(Watch({Shapes(GetParam()), "parameters_in_both_orders"}),
               {.kind = "lock-order", .mentions = {"mutex 0x", "!mutex first", "!mutex second"}});
}

INSTANTIATE_TEST_SUITE_P(Levels, SourceNames, testing::Values("O0", "O2"),
                         [](const auto& each) { return each.param; });

TEST(SourceName, NeverComesFromASourceThatIsNewerThanTheProgram) {
  Shell("cp " + Shapes("O2") + " program && touch -d 2001-01-01 program");
  ExpectReport(Watch({"./program", "members_in_both_orders"}),
               {.kind = "lock-order", .mentions = {"mutex 0x", "shapes.cc:", "!rows_mu"}});
}

TEST(SourceName, MatchesASuppressionAsDoesTheSymbol) {
  for (const std::string pattern : {"Stock::stock_mu$", "^stations[1]$", "^stations+40$"}) {
    Save("known", "lock-order:" + pattern);
    ExpectReport(Watch({Shapes("O2"), "elements_in_both_orders"}, {"--suppressions", "known"}),
                 {.mentions = {"suppressed 1 finding"}});
  }
}

TEST(DebugFiles, AreFoundByBuildIdInADebugDir) {
  SplitDebugInfo();
  ExpectEveryShapeNamed(Watch({"./program", "everywhere"}, {"--debug-dir", "symbols"}));
  ExpectRefusal(Execute({kCli, "run", "--debug-dir", "program", "--", "true"}), "not a directory",
                "debug files");
}

TEST(DebugFiles, NameASavedReportLater) {
  const std::string build_id = SplitDebugInfo();
  const Outcome bare = Watch({"./program", "elements_in_both_orders"}, {"-o", "bare.json"});
  ExpectReport(bare, {.kind = "lock-order",
                      .mentions = {"(build-id " + build_id + ") has no usable", "!shapes.cc"}});
  EXPECT_FALSE(std::ranges::any_of(bare.report.snapshot.blind_spots, IsGap));
  Shell("mkdir other && cp " + Shapes("O0") + " other/program");
  Watch({"./program", "members_in_both_orders"}, {"-o", "members.json"});
  Shell("rm program");

  ExpectReport(ShowFiles({"bare.json", "--debug-dir", "other", "--exe", "other/program"}),
               {.kind = "lock-order", .mentions = {build_id, "!shapes.cc"}});
  ExpectReport(ShowFiles({"bare.json", "--debug-dir", "symbols"}),
               {.kind = "lock-order",
                .mentions = {"TakeTwo", "shapes.cc:", "mutex stations[1]", "of shelves[2]",
                             bare.report.findings.at(0).fingerprint, "!mutex 0x", "!note:"}});
  ExpectReport(ShowFiles({"members.json", "--exe", Shapes("O2")}),
               {.kind = "lock-order", .mentions = {"Shard::rows_mu of", "!mutex 0x"}});
}

TEST(DebugFiles, AreFoundUnderARelativeSysroot) {
  const std::string id = SplitDebugInfo();
  const std::string folder = "root/usr/lib/debug/.build-id/" + id.substr(0, 2);
  const Command program({"./program", "everywhere"});
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  Shell("gcore " + program.id() + " && mkdir -p " + folder + " && mv symbols/any/name " + folder +
        "/" + id.substr(2) + ".debug");
  ExpectEveryShapeNamed(ShowFiles({"core." + program.id(), "--sysroot", "root"}));
}

TEST(DebugFiles, AreNotNotedInACleanRun) { EXPECT_EQ(Watch({"true"}).err, ""); }

TEST(DebugFiles, CostOnlyNamesIfTheyAreDamaged) {
  SplitDebugInfo();
  const std::string whole = Contents(Scratch() + "/symbols/any/name");
  const Command program({"./program", "everywhere"});
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const size_t bytes_between_faults : {size_t{30}, size_t{300}, size_t{3000}, size_t{30000}}) {
    std::string damaged = whole;
    constexpr size_t kHeaders = 4096;
    for (size_t at = kHeaders; at < whole.size() - kHeaders; at += random() % bytes_between_faults)
      damaged[at] = static_cast<char>(random());
    Save("symbols/any/name", damaged);
    ExpectReport(Attach({"--debug-dir", "symbols", program.id()}), {.kind = "deadlock"});
  }
}

TEST(DebugFiles, AreLeftToShowIfTheyTakeLongToInflate) {
  Shell("objcopy --compress-debug-sections=zlib-gabi " + Shapes("O2") + " program");
  // A section that nothing reads claims to be large.
  const Result section = Shell(
      "readelf -SW program | sed -n 's/.*[.]debug_aranges *PROGBITS *[0-9a-f]* "
      "\\([0-9a-f]*\\).*/\\1/p'");
  std::string file = Contents(Scratch() + "/program");
  file.at(std::stoul(section.out, nullptr, 16) + offsetof(Elf64_Chdr, ch_size) + 3) = 0x10;
  Save("program", file);
  const Command program({"./program", "everywhere"});
  ASSERT_TRUE(AwaitStandstill(program.pid()));
  ExpectReport(Attach({program.id(), "-o", "quick.json"}),
               {.kind = "deadlock", .mentions = {"too much compressed", "Take(", "!shapes.cc"}});
  ExpectReport(ShowFiles({"quick.json"}),
               {.kind = "deadlock", .mentions = {"@takes_station_again", "!note:"}});
}

}  // namespace
}  // namespace waitgraph::test
