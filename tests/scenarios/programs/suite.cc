// A GoogleTest program with bugs in it.
#include <gtest/gtest.h>

#include <latch>
#include <mutex>
#include <thread>

namespace {

std::mutex cache_mu;
std::mutex index_mu;

void TakeInOrder(std::mutex* first, std::mutex* second, std::latch* done) {
  {
    const std::lock_guard outer(*first);
    const std::lock_guard inner(*second);
  }
  done->count_down();
}

void Relock() {
  const std::lock_guard once(cache_mu);
  const std::lock_guard again(cache_mu);
}

TEST(Cache, Passes) { EXPECT_TRUE(std::unique_lock(cache_mu).owns_lock()); }

// Neither thread has a frame of the test.
TEST(Cache, Inverts) {
  std::latch first_done(1);
  std::latch second_done(1);
  const std::jthread first(TakeInOrder, &cache_mu, &index_mu, &first_done);
  first_done.wait();
  std::jthread(TakeInOrder, &index_mu, &cache_mu, &second_done).join();
  EXPECT_TRUE(second_done.try_wait());
}

TEST(Cache, Hangs) {
  std::thread(Relock).join();
  FAIL();
}

}  // namespace
