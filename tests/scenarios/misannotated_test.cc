// A missing or wrong annotation is reported as such, and the program runs to its end.
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

constexpr char kMisuse[] = "annotation-misuse";
constexpr char kProgram[] = "misannotated";

INSTANTIATE_TEST_SUITE_P(
    Misannotated, Watched,
    testing::ValuesIn(std::vector<Expectation>{
        {"lock_without_release", kMisuse, {"had not released", "@taken_again"}, kProgram},
        {"readers_without_their_flag", kMisuse, {"had not released"}, kProgram},
        {"wait_without_acquired", kMisuse, {"never acquired", "@never_acquired"}, kProgram},
        {"semaphore_as_async_lock", kMisuse, {"had not released", "@second_permit"}, kProgram},
        {"call_without_end", kMisuse, {"had not ended", "@call_again"}, kProgram},
        {"each_attempt_is_announced", "", {}, kProgram},
        {"recursion_and_readers", "", {}, kProgram},
    }),
    NameOfCase);

}  // namespace
}  // namespace waitgraph::test
