// GoogleTest.
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph {
namespace {

// "Suite.Case", from Suite_Case_Test::TestBody() or the same with template arguments.
std::optional<std::string> GoogleTestCaseOf(std::string_view function) {
  constexpr size_t kNowhere = std::string_view::npos;
  size_t end = function.find("_Test::TestBody");
  if (end == kNowhere) end = function.find("_Test<");
  if (end == kNowhere || function.find("::TestBody", end) == kNowhere) return std::nullopt;
  const std::string_view name = function.substr(0, end);
  std::string test(name.substr(name.find_last_of(": <") + 1));
  // GoogleTest joins the two with an underscore, and tells its users to put none in either.
  if (const size_t joint = test.find('_'); joint != kNowhere) test[joint] = '.';
  return test;
}

}  // namespace

Runtime GoogleTestRuntime() {
  return {.frames = {.functions = {"testing::*"}}, .test_case_of = GoogleTestCaseOf};
}

}  // namespace waitgraph
