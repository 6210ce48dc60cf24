#include "libwaitgraph/symbols/names.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(Names, AreDemangledWithoutCompilerNoise) {
  EXPECT_EQ(Demangle("_Z7Depositv.cold"), "Deposit()");
  EXPECT_EQ(Demangle("flush.part.0"), "flush");
  EXPECT_EQ(Demangle("_ZN3app3run17h0123456789abcdefE"), "app::run");
}

}  // namespace
}  // namespace waitgraph::test
