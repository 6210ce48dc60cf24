// The packages, as a stranger would use them: not as root, and from a path with spaces.
#include "libwaitgraph/util/text.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

using testing::AllOf;

Result AsStranger(const std::string& script) {
  return Execute(Unprivileged() + Words{"env", "-C", "my work", "HOME=" + Scratch() + "/my work",
                                        "sh", "-ec", script});
}

// Leaves the package's tree as "my tools".
void Unpack(const std::string& generator, const std::string& script) {
  const std::string settings = BUILD_DIR "/CPackConfig.cmake";
  const Result packed = Execute({"cpack", "-G", generator, "-B", ".", "--config", settings});
  ASSERT_EQ(packed.status, 0) << packed.out << packed.err;
  ASSERT_EQ(Shell(script + " && mkdir -m 777 'my work' && cp -r '" SOURCE_DIR
                           "/tests/consumer' '" BUILD_DIR "/examples/bank' 'my work'")
                .status,
            0);
}

TEST(Package, DebRunsTheMainJob) {
  Unpack("DEB", "dpkg-deb -x waitgraph_*.deb root && mv root/usr 'my tools'");
  EXPECT_THAT(Shell("dpkg-deb -f waitgraph_*.deb").out,
              AllOf(HasSubstr("libdw1"), HasSubstr("libpq5"), HasSubstr("Recommends: graphviz")));
  const Result run = AsStranger("'../my tools/bin/waitgraph' run -o 'the report.html' -- ./bank");
  EXPECT_EQ(run.status, 66);
  EXPECT_THAT(run.err, HasSubstr("OpenAudit"));
  EXPECT_THAT(Contents("my work/the report.html"), HasSubstr("<svg"));
  EXPECT_THAT(AsStranger("LD_LIBRARY_PATH=$(dirname \"$('../my tools/bin/waitgraph' shim-path)\") "
                         "LD_PRELOAD=libwaitgraph_interpose.so ./bank")
                  .err,
              HasSubstr("OpenAudit"));
  EXPECT_THAT(Shell("MANPATH=\"$PWD/my tools/share/man\" man --warnings waitgraph 2>&1").out,
              AllOf(HasSubstr("EXIT STATUS"), Not(HasSubstr("warning:"))));
}

TEST(Package, TarballServesFindPackageAndPkgConfig) {
  Unpack("TGZ",
         "mkdir 'my tools' && tar -xf waitgraph-*.tar.gz -C 'my tools' --strip-components 1");
  const Result built = AsStranger(
      "cmake -S consumer -B out -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCMAKE_PREFIX_PATH=\"$PWD/../my "
      "tools\"; cmake --build out");
  ASSERT_EQ(built.status, 0) << built.out << built.err;
  EXPECT_THAT(AsStranger("ctest --test-dir out --output-on-failure").out,
              AllOf(HasSubstr("1 tests failed out of 3"), HasSubstr("waits for mutex the cache"),
                    HasSubstr("in test relocks")));
  EXPECT_THAT(Contents("my work/out/provoked.json"), HasSubstr("points_tried"));
  EXPECT_THAT(AsStranger("out/summarise out/report.json").out,
              AllOf(HasSubstr("found deadlock"), HasSubstr("cache_test.cc:")));
  EXPECT_THAT(AsStranger("out/summarise missing.json").out,
              HasSubstr("error: missing.json cannot be read"));
  const Command hung(Scenario("inversion"));
  ASSERT_TRUE(AwaitStandstill(hung.pid()));
  EXPECT_THAT(Execute({"my work/out/summarise", hung.id()}).out, HasSubstr("found deadlock"));

  const Result linked = AsStranger(
      "export PKG_CONFIG_PATH=\"$PWD/../my tools/lib/pkgconfig\" LD_LIBRARY_PATH=\"$PWD/../my "
      "tools/lib\";"
      "eval g++ -std=c++17 consumer/summarise.cc $(pkg-config --cflags --libs waitgraph); ./a.out "
      "out/report.json");
  EXPECT_THAT(linked.out, HasSubstr("found deadlock")) << linked.err;
}

TEST(Headers, CompileInOldLanguagesAndWhenDisabled) {
  Save(
      "use.c",
      "#include <waitgraph/annotations.h>\nint main(void) { waitgraph_claim_end(0); return 0; }\n");
  for (const std::string compiler :
       {"gcc -std=c99", "clang -std=c11", "g++ -x c++ -std=c++14", "clang++ -x c++ -std=c++20",
        "gcc -masm=intel", "g++ -x c++ -DWAITGRAPH_DISABLE"}) {
    const Result result = Shell(compiler + " -Wall -Wextra -Wpedantic -Werror -I '" SOURCE_DIR
                                           "/interpose/include' use.c && ./a.out");
    EXPECT_EQ(result.status, 0) << compiler << "\n" << result.err;
  }
}

std::string Completions(const std::string& words) {
  return Execute({"bash", "-c",
                  "source '" SOURCE_DIR "/cli/completion/waitgraph.bash'; COMP_WORDS=(waitgraph " +
                      words +
                      "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _waitgraph \"$0\"; echo "
                      "\"${COMPREPLY[*]}\"",
                  kCli})
      .out;
}

TEST(Completion, InBash) {
  EXPECT_EQ(Completions("sh"), "show shim-path\n");
  EXPECT_EQ(Completions("run --on-"), "--on-finding --on-deadlock\n");
  EXPECT_EQ(Completions("run --fail-on ''"), "hint warning error never\n");
  EXPECT_EQ(Completions("show --format s"), "svg sarif\n");
  EXPECT_EQ(Completions("run --strict --tim"), "--timeout\n");
  EXPECT_EQ(Completions("run -o ''"), "\n");
  EXPECT_THAT(Completions("run -- ctes"), HasSubstr("ctest"));
}

TEST(Completion, InZsh) {
  Save("complete.zsh", R"(
compadd() { print -l -- $@ }
complete() { source $1 }
words=($1 attach --n) CURRENT=3 PREFIX=--n
complete $2)");
  const std::string completion = SOURCE_DIR "/cli/completion/_waitgraph";
  const Result result = Execute({"zsh", "-f", "complete.zsh", kCli, completion});
  EXPECT_THAT(Lines(result.out), testing::IsSupersetOf({"--no-stop", "--output", "-o"}))
      << result.err;
}

}  // namespace
}  // namespace waitgraph::test
