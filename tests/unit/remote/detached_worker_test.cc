#include "libwaitgraph/remote/detached_worker.h"

#include <gtest/gtest.h>

#include <atomic>

#include "tests/support/command.h"

namespace waitgraph::test {
namespace {

// Has one problem, and then takes no notice of its owner until it is let go.
struct StubbornJob final : DetachedWorker::Job {
  void Serve() override {
    std::unique_lock lock(mu);
    problem = BlindSpot{BlindSpotKind::kDatabaseTooSlow};
    changed.wait(lock, [&] { return is_closed; });
    lock.unlock();
    is_let_go.wait(false);
  }

  std::atomic<bool> is_let_go = false;
};

TEST(DetachedWorker, GivesAProblemOnceAndDoesNotHoldUpItsOwner) {
  const auto job = std::make_shared<StubbornJob>();
  {
    DetachedWorker worker(job);
    EXPECT_TRUE(Eventually([&] { return worker.TakeProblem().has_value(); }));
    EXPECT_FALSE(worker.TakeProblem());
  }
  EXPECT_EQ(job.use_count(), 2);
  job->is_let_go = true;
  job->is_let_go.notify_all();
  EXPECT_TRUE(Eventually([&] { return job.use_count() == 1; }));
}

}  // namespace
}  // namespace waitgraph::test
