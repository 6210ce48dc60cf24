#include "libwaitgraph/symbols/debug_info.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <new>

namespace waitgraph::test {
namespace {

// Exits with 0 if that throws.
void ReadAUnitWithNoMemoryLeft() {
  const Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo};
  Dwfl_Module* module = dwfl_report_offline(
      dwfl_begin(&callbacks), "", BUILD_DIR "/tests/scenarios/programs/verdict/idler", -1);
  Dwarf_Addr bias = 0;
  Dwarf* dwarf = DebugInfoOf(module, &bias);
  const rlimit none{1, 1};
  setrlimit(RLIMIT_DATA, &none);
  static void* volatile taken = nullptr;
  do {
    taken = std::malloc(1);
  } while (taken != nullptr);
  try {
    Dwarf_CU* unit = nullptr;
    dwarf_get_units(dwarf, nullptr, &unit, nullptr, nullptr, nullptr, nullptr);
  } catch (const std::bad_alloc&) {
    _exit(0);
  }
}

TEST(DebugInfoDeathTest, ThrowsWhenLibdwRunsOutOfMemory) {
  if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr) GTEST_SKIP() << "needs libc's own heap";
  EXPECT_EXIT(ReadAUnitWithNoMemoryLeft(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace waitgraph::test
