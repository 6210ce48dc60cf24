// The line and exception tables of a code object.
#include "libwaitgraph/runtimes/cpython/code_tables.h"
#include "tests/support/harness.h"

namespace waitgraph::cpython {
namespace {

using namespace std::string_view_literals;

TEST(CpythonLines, FollowEachFormOfEntry) {
  constexpr std::string_view kTable =
      "\x80\x00"                 // One unit on the same line.
      "\xe1\x04\x09"             // Two, two lines on.
      "\xf8"                     // One with no line.
      "\xe8\x48\x03"             // One, 100 lines on.
      "\xf0\x07\x00\x01\x01"sv;  // One, three lines back.
  std::vector<int32_t> lines;
  for (uint64_t position = 0; position < 7; ++position)
    lines.push_back(LineAt(kTable, 10, position));
  EXPECT_THAT(lines, testing::ElementsAre(10, 12, 12, 0, 112, 109, 0));
  EXPECT_EQ(LineAt("\xe8\x7f\x7f\x7f\x7f\x7f\x7f\x7f"sv, 10, 0), 0);
}

TEST(CpythonHandlers, LeadOutwards) {
  // A try block at 4 to 6, whose handler at 70 is inside a with block.
  constexpr std::string_view kTable = "\x84\x03\x41\x06\x02\xc1\x06\x02\x41\x10\x03"sv;
  EXPECT_THAT(HandlersAround(kTable, 6),
              testing::ElementsAre(Handler{70, 1, false}, Handler{80, 1, true}));
  EXPECT_THAT(HandlersAround(kTable, 7), testing::IsEmpty());
}

TEST(CpythonHandlers, ThatLoopAreNone) {
  EXPECT_THAT(HandlersAround("\x80\x08\x02\x03"sv, 1), testing::IsEmpty());
}

}  // namespace
}  // namespace waitgraph::cpython
