// The check of includes against the layout, on a small tree with the project's own targets.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

Result CheckLayoutWith(const std::string& file, const std::string& contents) {
  Shell(
      "rm -rf tree && mkdir tree && cd tree && mkdir -p libwaitgraph/model libwaitgraph/report "
      "interpose/core interpose/evidence \"$(dirname " +
      file +
      ")\" && cp '" SOURCE_DIR
      "/libwaitgraph/CMakeLists.txt' libwaitgraph && touch libwaitgraph/model/values.h "
      "libwaitgraph/report/words.h interpose/core/slots.h interpose/evidence/queues.h");
  Save("tree/" + file, contents);
  return Execute({SOURCE_DIR "/scripts/check-layout", "tree"});
}

TEST(Layout, AllowsWhatAFolderUsesDirectlyOrNot) {
  const Result result =
      CheckLayoutWith("libwaitgraph/monitor/a.cc", "#include \"libwaitgraph/model/values.h\"\n");
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(Layout, RefusesAnIncludeThatGoesAgainstIt) {
  for (const auto& [file, header] : std::vector<std::pair<std::string, std::string>>{
           {"libwaitgraph/analysis/hangs/a.cc", "\"libwaitgraph/report/words.h\""},
           {"libwaitgraph/analysis/a.cc", "\"../report/words.h\""},
           {"libwaitgraph/analysis/a.cc", "<libwaitgraph/report/words.h>"},
           {"libwaitgraph/capture/a.h", "\"interpose/core/slots.h\""},
           {"libwaitgraph/capture/a.cc", "<unistd.h>"},
           {"interpose/core/a.cc", "\"interpose/evidence/queues.h\""}}) {
    const Result result = CheckLayoutWith(file, "\n#include " + header + "\n");
    EXPECT_EQ(result.status, 1) << header;
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr(file + ":2: "), HasSubstr("may not include")));
  }
}

TEST(Layout, RefusesAFolderThatItDoesNotKnow) {
  EXPECT_THAT(CheckLayoutWith("libwaitgraph/misc/a.cc", "").err,
              HasSubstr("libwaitgraph/misc/ is not in the layout"));
}

}  // namespace
}  // namespace waitgraph::test
