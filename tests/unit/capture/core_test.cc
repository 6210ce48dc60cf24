// What can be proven from a core, which is one look and may be incomplete.
#include "libwaitgraph/process/core_process.h"
#include "tests/unit/capture/looks.h"

namespace waitgraph::test {
namespace {

class FromACore : public FakeProcessTest {
 protected:
  // Its program is not at hand, so a mutex is known only through a runtime that knows no other.
  Snapshot Dump(bool is_whole = true, pid_t outer_offset = 0) {
    CoreContents core{.facts = process_.facts, .memory = process_.memory, .is_whole = is_whole};
    for (auto [tid, thread] : process_.threads) {
      thread.inner_tid = thread.tid += outer_offset;
      core.thread_pointers[thread.tid] = process_.HandleOf(tid);
      core.threads.push_back(thread);
    }
    const std::shared_ptr<Target> target =
        Target::OfCore(std::make_unique<CoreProcess>(std::move(core)));
    target->runtimes = &mutexes_only_;
    return BuildCapture({target}, {}).snapshot;
  }

 private:
  static std::optional<RuntimeWait> AsMutex(const Scene& scene, const ThreadFacts& /*thread*/,
                                            const FutexWait& futex) {
    const OwnerField& owner = *Runtimes::Known().OwnerFieldOf(ResourceKind::kMutex);
    return RuntimeWait{owner.kind, futex.word, owner.read(scene.memory, futex.word).value_or(0)};
  }

  const Runtimes mutexes_only_{{Runtime{.explain_futex = AsMutex}}};
};

TEST_F(FromACore, OneLookProvesACycleEvenIfThreadsAreNumberedFromOutside) {
  process_.WaitForMutex(kMain, process_.NewMutex(kWorker));
  process_.WaitForMutex(kWorker, process_.NewMutex(kMain));
  const Snapshot snapshot = Dump(/*is_whole=*/true, /*outer_offset=*/5000);
  EXPECT_EQ(WaitsOf(snapshot, 5100), "mutex of 5101");
  EXPECT_TRUE(HasProvenHang(snapshot));
}

TEST_F(FromACore, AThreadWhoseFutexHasChangedWasBeingWoken) {
  process_.WaitForMutex(kMain, process_.NewMutex(0));
  const Snapshot snapshot = Dump();
  EXPECT_EQ(ThreadIn(snapshot, kMain).activity, Activity::kRunning);
  EXPECT_EQ(WaitsOf(snapshot, kMain), "");
}

TEST_F(FromACore, AMissingOwnerHasExitedOnlyIfEveryThreadIsAccountedFor) {
  process_.WaitForMutex(kMain, process_.NewMutex(77));
  EXPECT_EQ(WaitsOf(Dump(), kMain), "mutex of 77 (exited)");
  EXPECT_EQ(WaitsOf(Dump(/*is_whole=*/false), kMain), "mutex");
  process_.memory->Write(process_.HandleOf(kWorker), Address{});
  EXPECT_EQ(WaitsOf(Dump(), kMain), "mutex");
}

TEST_F(FromACore, NoOtherProcessIsLookedFor) {
  machine_.Start(200, "child", kMain);
  process_.WaitForChild(kMain);
  EXPECT_EQ(WaitsOf(Dump(), kMain), "");
}

}  // namespace
}  // namespace waitgraph::test
