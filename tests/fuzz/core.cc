// A core file's headers and notes. The files that it names are looked for in an empty root.
#include "libwaitgraph/capture/capture.h"
#include "libwaitgraph/process/core_file.h"
#include "libwaitgraph/util/spawn.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace waitgraph;  // NOLINT(google-build-using-namespace)
  const UniqueFd file = MemoryFile({data, size});
  auto core = OpenCore("/proc/self/fd/" + std::to_string(file.get()), {.sysroot = "/dev/null"});
  if (core.ok())
    test::Exercise(Resolve(
        BuildCapture({Target::OfCore(*std::move(core))}, {.history = true, .objects = true}), {}));
  return 0;
}
