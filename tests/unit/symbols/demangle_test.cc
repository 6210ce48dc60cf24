#include "libwaitgraph/symbols/names.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

TEST(Names, AreDemangledWithoutCompilerNoise) {
  EXPECT_EQ(Demangle("_Z7Depositv.cold"), "Deposit()");
  EXPECT_EQ(Demangle("flush.part.0"), "flush");
  EXPECT_EQ(Demangle("_ZN3app3run17h0123456789abcdefE"), "app::run");
}

TEST(Names, OfRustReadAlikeInBothSchemes) {
  EXPECT_EQ(Demangle("_ZN3app4Pool4stop17h0123456789abcdefE.llvm.42"), "app::Pool::stop");
  EXPECT_EQ(Demangle("_RNvMCs1234_3appNtB2_4Pool4stop.llvm.42"), "app::Pool::stop");
  EXPECT_EQ(
      Demangle("_ZN51_$LT$app..Pool$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE"),
      "<app::Pool as core::ops::drop::Drop>::drop");
  EXPECT_EQ(Demangle("_RNvXCs1234_3appNtB2_4PoolNtB2_4Stop4stop"),
            "<app::Pool as app::Stop>::stop");
  EXPECT_EQ(Demangle("_RNvB_"), "_RNvB_");
  EXPECT_EQ(Demangle("_ZN3app4Pool4stopEv"), "app::Pool::stop()");
}

}  // namespace
}  // namespace waitgraph::test
