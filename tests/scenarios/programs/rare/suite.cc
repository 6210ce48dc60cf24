// Hundreds of cases with one thread, and a few with more, of which one can hang.
#include <gtest/gtest.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace {

class Poller {
 public:
  void StopSafely() {
    const std::lock_guard lock(mu_);
    Stop();
  }

  void Stop() {
    is_stopping_ = true;
    wake_.notify_all();
  }

  ~Poller() { thread_.join(); }

 private:
  std::mutex mu_;
  std::condition_variable wake_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_{[this] {
    std::unique_lock lock(mu_);
    wake_.wait(lock, [this] { return is_stopping_.load(); });
  }};
};

class Squares : public testing::TestWithParam<int> {};

TEST_P(Squares, AreNotNegative) { EXPECT_GE(GetParam() * GetParam(), 0); }

INSTANTIATE_TEST_SUITE_P(Many, Squares, testing::Range(0, 300));

class Stopping : public testing::TestWithParam<bool> {
 protected:
  Poller poller_;
};

TEST_P(Stopping, EndsThePoller) {
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  GetParam() ? poller_.StopSafely() : poller_.Stop();
}

INSTANTIATE_TEST_SUITE_P(Both, Stopping, testing::Values(true, false));

}  // namespace
