// What the shim learns of the places that take locks, and of the files that they are in.
#include <dlfcn.h>

#include "interpose/core/arena.h"
#include "interpose/core/depot.h"
#include "interpose/core/modules.h"
#include "interpose/core/site_shapes.h"
#include "tests/shim/fixture.h"

namespace waitgraph::shim {
namespace {

class SiteShapes : public WithLedger {
 protected:
  SiteShapes() { ForgetShapes(); }

  const uint64_t code_ = AsWord(&NextSiteId);
};

TEST_F(SiteShapes, SpareTheCopyOfAFrameThatHidesItsCaller) {
  uint64_t frame[ledger::kTrailWords + 1] = {};
  frame[ledger::kTrailWords] = code_;
  const Caller caller = CallerAt(code_, AsWord(frame));
  LearnShape(Recording(), caller);
  Take(LockAt(1), caller);
  const ledger::Site& site = thread_state.top[-1].site;
  EXPECT_EQ(site.trail_kind(), ledger::Trail::kLargeFrame);
  EXPECT_EQ(site.sp(), caller.sp);

  SaveOrderSite(Recording(), site);
  const auto* saved = At<ledger::SavedSite>(LedgerRoot().sites);
  ASSERT_GE(saved->slice_size, sizeof(frame));
  EXPECT_EQ(reinterpret_cast<const uint64_t*>(saved + 1)[ledger::kTrailWords], code_);
}

TEST_F(SiteShapes, KeepTheWordsOfASmallFrameAtEveryCall) {
  uint64_t frame[ledger::kTrailWords] = {};
  frame[ledger::kTrailWords - 1] = code_;
  const Caller caller = CallerAt(code_, AsWord(frame));
  LearnShape(Recording(), caller);
  EXPECT_EQ(ShapeAt(code_), SiteShape::kSmallFrame);
  frame[ledger::kTrailWords - 1] = code_ + 1;
  Take(LockAt(1), caller);
  EXPECT_EQ(thread_state.top[-1].site.trail[ledger::kTrailWords - 1], code_ + 1);
}

TEST_F(SiteShapes, LeaveAFramePointerToBeFollowedThoughItsFirstCallerHadNone) {
  alignas(kStackAlignment) FrameRecord frames[8] = {};
  frames[7].pc = code_;
  LearnShape(Recording(), {code_, AsWord(frames), AsWord(&frames[7])});
  EXPECT_EQ(ShapeAt(code_), SiteShape::kFramePointer);
}

TEST_F(SiteShapes, AreNotThoseOfAnotherPlaceInTheCellOrOfUnloadedCode) {
  uint64_t frame[ledger::kTrailWords] = {};
  LearnShape(Recording(), CallerAt(code_, AsWord(frame)));
  EXPECT_EQ(ShapeAt(code_), SiteShape::kLargeFrame);
  EXPECT_NE(ShapeAt(code_ + kSiteShapeCells), SiteShape::kLargeFrame);
  ForgetShapes();
  EXPECT_NE(ShapeAt(code_), SiteShape::kLargeFrame);
}

TEST_F(SiteShapes, AreBothKnownForTwoSitesThatShareACell) {
  const Recording recording;
  const auto cell_of = [](uint64_t pc) { return Mix(0, pc) >> (64 - kKnownSiteBits); };
  ledger::Site other{.pc = code_ + 1};
  while (cell_of(other.pc) != cell_of(code_)) ++other.pc;
  const KnownSite& first = KnowSite(recording, {.pc = code_});
  const KnownSite& second = KnowSite(recording, other);
  EXPECT_TRUE(IsKnownAs({.pc = code_}, first));
  EXPECT_TRUE(IsKnownAs(other, second));
  EXPECT_EQ(&KnowSite(recording, {.pc = code_}), &first);
}

class Plugins : public WithLedger {
 protected:
  // Returns the path that the list gives for its addresses while it is loaded.
  static std::string LoadAndUnload(const char* name, bool saves_site = false) {
    void* plugin = dlopen(name, RTLD_NOW);
    const Recording recording;
    UpdateModules(recording);
    const uint64_t inside = AsWord(static_cast<link_map*>(plugin)->l_ld);
    if (saves_site) SaveLiveSite(recording, CallerAt(inside));
    std::string path(PathOf(*FindModule(inside)));
    BeginUnload();
    dlclose(plugin);
    EndUnload();
    return path;
  }

  static size_t CountModules() {
    size_t count = 0;
    for (uint64_t at = LedgerRoot().modules; at != 0; at = At<ledger::Module>(at)->next) ++count;
    return count;
  }
};

TEST_F(Plugins, ThatTakeTurnsLeaveTheListShortAndSaveEachSiteOnce) {
  const size_t before = CountModules();
  for (int turn = 0; turn < 100; ++turn) {
    ASSERT_TRUE(LoadAndUnload("libanl.so.1", true).ends_with("libanl.so.1"));
    ASSERT_TRUE(LoadAndUnload("libutil.so.1").ends_with("libutil.so.1"));
  }
  EXPECT_LE(CountModules(), before + 6);
  EXPECT_LE(NextSiteId(), 4U);
}

TEST_F(Plugins, StayListedForTheSitesThatWereSavedInThem) {
  LoadAndUnload("libanl.so.1", true);
  LoadAndUnload("libutil.so.1");
  EXPECT_TRUE(PathOf(*At<ledger::Module>(At<ledger::Module>(LedgerRoot().modules)->next))
                  .ends_with("libanl.so.1"));
}

}  // namespace
}  // namespace waitgraph::shim
