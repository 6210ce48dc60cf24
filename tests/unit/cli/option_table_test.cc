#include "cli/option_table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace waitgraph::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(PreloadOptions, TakeQuotesSpacesAndBothSpellings) {
  const Options options =
      ParsePreloadOptions(
          " output='a:b.json' : output=c.dot:timeout=1.5::on_deadlock=wait:all-frames")
          .value();
  EXPECT_THAT(options.outputs, ElementsAre("a:b.json", "c.dot"));
  EXPECT_EQ(options.timeout, std::chrono::milliseconds(1500));
  EXPECT_EQ(options.on_deadlock, OnDeadlock::kWait);
  EXPECT_TRUE(options.render.all_frames);
  EXPECT_EQ(ParsePreloadOptions("").value().on_deadlock, OnDeadlock::kAbort);
  for (const char* bad : {"timeout", "timeout=nan", "timeout=1s", "output='a.json", "output="}) {
    EXPECT_FALSE(ParsePreloadOptions(bad).ok()) << bad;
  }
}

TEST(PreloadOptions, RepeatNothingThatMayBeAPassword) {
  for (const char* slip : {"publish=redis://me:hunter2@host", "postgres=password=a:hunter2"}) {
    EXPECT_THAT(std::string(ParsePreloadOptions(slip).status().message()),
                testing::AllOf(HasSubstr("may hold a password"), Not(HasSubstr("hunter2"))));
  }
}

TEST(OptionTable, TheHelpOfOutputListsTheExtensions) {
  EXPECT_THAT(HelpFor(OptionTable().front()),
              HasSubstr("FILE: .txt, .json, .dot, .svg, .html or .sarif (repeatable)"));
}

}  // namespace
}  // namespace waitgraph::test
