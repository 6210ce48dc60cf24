#include "libwaitgraph/report/escape.h"

#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(Escape, KeepsUnicodeAndShowsTheRest) {
  EXPECT_EQ(ToPrintable("größe 線"), "größe 線");
  EXPECT_EQ(ToPrintable("a\n\x1b\xc2\x9b"), R"(a\x0a\x1b\xc2\x9b)");
  EXPECT_EQ(ToPrintable("\uffff\ufffd"), R"(\xef\xbf\xbf)"
                                         "\ufffd");
  EXPECT_EQ(ToValidUtf8("\n\xc0\xaf\xed\xa0\x80\xe7\xb7"),
            "\n"
            R"(\xc0\xaf\xed\xa0\x80\xe7\xb7)");
}

}  // namespace
}  // namespace waitgraph::test
