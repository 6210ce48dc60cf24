// Debug information that is kept from one process to the next.
#include "libwaitgraph/symbols/module_names.h"

#include <filesystem>

#include "libwaitgraph/symbols/debug_files.h"
#include "libwaitgraph/symbols/dwfl_symbolizer.h"
#include "tests/support/harness.h"

namespace waitgraph::test {
namespace {

namespace fs = std::filesystem;

class KeptFiles : public testing::Test {
 protected:
  KeptFiles() {
    DebugFiles().kept_for = 2;
    fs::copy_file(BUILD_DIR "/tests/scenarios/programs/verdict/idler", path_);
  }
  ~KeptFiles() override { DebugFiles().kept_for = 0; }

  Module LoadedAt(uint64_t start) const {
    return {.path = path_, .sources = {path_}, .start = Address{start}, .end = Address{2 * start}};
  }

  static bool WantsAll(std::string_view /*path*/) { return true; }

  // Its names keep what they have read alive.
  struct Process {
    explicit Process(const Module& module)
        : files({module}, nullptr, "", WantsAll), names(*files.At(module.start)) {}

    ModuleFiles files;
    ModuleNames names;
  };

  std::string path_ = Scratch() + "/program";
};

TEST_F(KeptFiles, NameTheSameCodeWhereverEachProcessHasLoadedIt) {
  std::vector<Frame> frames;
  for (const uint64_t start : {uint64_t{1} << 40, uint64_t{1} << 33}) {
    const auto symbols = MakeDwflSymbolizer({LoadedAt(start)}, nullptr, "", WantsAll);
    const Address main = symbols->AddressOf("main", Address{start}).value();
    EXPECT_EQ(symbols->FunctionAround(main + 1).first, main);
    frames.push_back(symbols->FramesAt(main).back());
  }
  EXPECT_THAT(frames[0].file, HasSubstr("idler.c"));
  EXPECT_TRUE(frames[0] == frames[1]);
}

TEST_F(KeptFiles, AreReadAgainOnlyOnceTheyHaveBeenWrittenOrLongUnused) {
  const Module module = LoadedAt(uint64_t{1} << 40);
  const Process first(module);
  EXPECT_EQ(&Process(LoadedAt(uint64_t{1} << 33)).names.file(), &first.names.file());
  for (int i = 0; i < 3; ++i) NoteNewSymbolizer();
  const Process later(module);
  EXPECT_NE(&later.names.file(), &first.names.file());
  fs::last_write_time(path_, fs::last_write_time(path_) + std::chrono::seconds(1));
  EXPECT_NE(&Process(module).names.file(), &later.names.file());
}

}  // namespace
}  // namespace waitgraph::test
