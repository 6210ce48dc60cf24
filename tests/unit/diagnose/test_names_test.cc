#include "libwaitgraph/diagnose/test_names.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "tests/support/command.h"

namespace waitgraph::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

std::optional<Launch> NoneIsLive(pid_t /*pid*/) { return std::nullopt; }

TEST(CTestFiles, HaveArgumentsInEachOfCMakesForms) {
  std::filesystem::create_directory(Scratch() + "/inner");
  Save("CTestTestfile.cmake", "  include(\"found.cmake\")\nsubdirs(\"inner\" missing)\n");
  Save("found.cmake", R"(add_test([==[a ]=] b]==] "/my bin/x" bare "say \"hi\""))");
  Save("inner/CTestTestfile.cmake", "# add_test(no x)\nadd_test(lacks_a_command)\nadd_test(c y)\n");
  EXPECT_THAT(ReadCTestFiles(Scratch()),
              ElementsAre(FieldsAre("a ]=] b", ElementsAre("/my bin/x", "bare", "say \"hi\"")),
                          FieldsAre("c", ElementsAre("y"))));
}

TEST(TestNamesOfLaunches, ComeFromAnAncestorThatHasExited) {
  Save("CTestTestfile.cmake", "add_test(saves /src/wrap.sh 1)\nadd_test(loads /src/wrap.sh 2)\n");
  TestNames names([](pid_t pid) {
    return pid == 30 ? std::optional(Launch{30, 20, {"/", "./worker"}}) : std::nullopt;
  });
  names.Remember({10, 1, {"/", "ctest", "--test-dir", Scratch()}});
  names.Remember({20, 10, {"/", "/bin/sh", "../wrap.sh", "2"}});
  EXPECT_EQ(names.Of(30), "loads");
}

TEST(TestNamesOfLaunches, AreEmptyWhenTwoTestsShareACommand) {
  Save("CTestTestfile.cmake", "add_test(one ./suite)\nadd_test(two ./suite)\n");
  TestNames names(NoneIsLive);
  names.Remember({10, 1, {Scratch(), "./suite"}});
  EXPECT_EQ(names.Of(10), "");
}

TEST(TestNamesOfLaunches, FallBackOnAFilterThatNamesOneCase) {
  TestNames names(NoneIsLive);
  names.Remember({10, 1, {Scratch(), "./suite", "--gtest_filter=Cache.Hangs"}});
  names.Remember({11, 1, {Scratch(), "./suite", "--gtest_filter=Cache.*"}});
  EXPECT_EQ(names.Of(10), "Cache.Hangs");
  EXPECT_EQ(names.Of(11), "");
}

}  // namespace
}  // namespace waitgraph::test
